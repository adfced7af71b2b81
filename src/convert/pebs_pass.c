#include "convert/pebs_pass.h"

#include "convert/trace_passes.h"
#include "recording/stored_samples.h"

struct pebs_pass {
	struct recording_set *set;
	struct map stores; /* by recording */
	struct error *error;
	uint64_t unknown_count;

	/* Of the record whose fields are coming. */
	struct sample sample;
	function_id function;
	uint64_t data_address;
	VECTOR(struct traced_frame) frames;
};

static void add_slice(struct pebs_pass *pass, function_id function)
{
	vector_push(&pass->frames, (struct traced_frame){.function = function});
}

static void add_callers(struct pebs_pass *pass, const struct tracker *tracker)
{
	const struct frames *frames = &tracker->stack.frames;
	if (tracker->state == TRACKER_LOST) {
		add_slice(pass, FUNCTION_TRUNCATED);
		return;
	}
	uint64_t address = 0;
	for (size_t i = frames->count; i--;) {
		const struct frame *frame = &frames->at[i];
		if (!(frame->flags & FRAME_IS_HIDDEN))
			vector_push(&pass->frames, (struct traced_frame){address, frame->function});
		address =
			frame->return_address - (frame->return_address && !(frame->flags & FRAME_IS_HANDLER));
	}
}

/* Code without symbols has a function for each address, so there the frame is the better name. */
static bool is_in_frame(const struct functions *functions, function_id sampled, function_id frame)
{
	return sampled == frame || function_get(functions, sampled)->traits &
					   function_get(functions, frame)->traits & FUNCTION_HAS_NO_BOUNDS;
}

static void make_stack(struct pebs_pass *pass, const struct tracker *tracker)
{
	pass->frames.count = 0;
	vector_push(&pass->frames, (struct traced_frame){pass->sample.address, pass->function});
	add_callers(pass, tracker);
	if (tracker->host && tracker->thread_slice)
		add_slice(pass, tracker->thread_slice);
	if (tracker->host) {
		add_slice(pass, FUNCTION_GUEST);
		add_callers(pass, tracker->host);
	} else if (tracker->is_in_guest) { /* whose code is not at hand */
		pass->frames.at[0] = (struct traced_frame){.function = FUNCTION_GUEST};
	}

	struct traced_frame *first = pass->frames.at;
	if (pass->frames.count > 1 &&
	    is_in_frame(tracker->tracking->functions, first->function, first[1].function)) {
		first[1].address = first->address;
		first++;
	}
	pass->sample.traced_frames = first;
	pass->sample.traced_count = pass->frames.count - (size_t)(first - pass->frames.at);
}

static void take_sample(struct pebs_pass *pass, const struct tracker *tracker, const struct transfer *probe)
{
	struct sample *sample = &pass->sample;
	sample->thread = tracker->host ? tracker->host->thread : tracker->thread;
	sample->is_in_guest = tracker->host || tracker->is_in_guest;
	const struct recording *recording = sample->thread->recording;
	if (probe->address == UNKNOWN_PEBS_EVENT) {
		pass->unknown_count++;
		return;
	}
	const struct pebs_event *event = &recording->pebs.events.at[probe->address];
	sample->time = sample->time ? sample->time : probe->time;
	sample->event = event->index_in_set;
	sample->period = event->period;
	sample->is_in_kernel = is_kernel_address(sample->address);
	make_stack(pass, tracker);
	pass->set->sampled_events.at[sample->event].sample_count++;
	pass->set->sampled_events.at[sample->event].has_latencies |= sample->latency > 0;
	stored_samples_add(map_get_pointer(&pass->stores, (uintptr_t)recording, 0), sample,
			   pass->data_address, pass->error);
}

static void forget_fields(struct pebs_pass *pass)
{
	pass->sample = (struct sample){.cpu = -1};
	pass->data_address = 0;
}

static void see_field(void *context, const struct transfer *probe, const struct tracker *tracker)
{
	struct pebs_pass *pass = context;
	switch (probe->detail) {
	case PEBS_CPU: pass->sample.cpu = (int32_t)probe->address; break;
	case PEBS_TIME: pass->sample.time = probe->address; break;
	case PEBS_DATA_ADDRESS: pass->data_address = probe->address; break;
	case PEBS_LATENCY: pass->sample.latency = (uint32_t)probe->address; break;
	case PEBS_ADDRESS:
		pass->sample.address = probe->address;
		pass->function = probe->function;
		break;
	default: take_sample(pass, tracker, probe); forget_fields(pass);
	}
}

static bool decode(struct pebs_pass *pass, const struct options *options, struct progress_display *display)
{
	struct trace_passes trace = {.set = pass->set};
	struct timeline nowhere;
	decoder_init(&trace.decoder, pass->set, pass->set->programs->pool,
		     (struct decode_options){.shows_stubs = options->shows_stubs, .reports_pebs = true});
	timeline_init(&nowhere, (struct batch_sink){0});
	struct stats ignored = {0};
	trace.probes = (struct probe_sink){see_field, pass};
	trace.is_quiet = true;
	bool is_fine = trace_prepass(&trace, progress_begin(display, "Surveying"), pass->error) &&
		       trace_pass(&trace, &nowhere, &ignored, NULL,
				  progress_begin(display, "Reading PEBS records"), pass->error);
	progress_end(display);
	stats_free(&ignored);
	timeline_deinit(&nowhere);
	trace_passes_deinit(&trace);
	return is_fine;
}

bool pebs_pass_run(struct recording_set *set, const struct options *options, struct progress_display display,
		   struct error *error)
{
	struct pebs_pass pass = {.set = set, .error = error};
	vector_each (recording, &set->recordings)
		if ((*recording)->pebs.events.count && (*recording)->streams.count)
			map_put(&pass.stores, (uintptr_t)*recording, 0)->pointer =
				stored_samples_attach(*recording);
	forget_fields(&pass);
	bool is_fine = !pass.stores.count || decode(&pass, options, &display);
	set->skipped_records += pass.unknown_count;
	if (pass.unknown_count)
		warnings_add(
			set->warnings, "pebs_not_decoded",
			"%s PEBS record%s left out, since the kernel did not say which of the events with aux-output "
			"each counter had; record one such event at a time, or with Linux 5.16 or later",
			show_count(pass.unknown_count).text, pass.unknown_count == 1 ? " is" : "s are");
	map_free(&pass.stores);
	vector_free(&pass.frames);
	return is_fine;
}
