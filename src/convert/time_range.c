#include "convert/time_range.h"

#include "trace/decoder.h"

static bool note_last_time(void *context, const struct thread *thread UNUSED,
			   const struct transfer *transfers, size_t count)
{
	uint64_t *end = context;
	if (count)
		*end = MAX(*end, transfers[count - 1].time);
	return true;
}

/* A trace tells its end only by being decoded. Its last bytes are enough, unless they hold no code or no
 * times. */
static bool find_end_of_traces(const struct plan *plan, uint64_t *end, struct error *error)
{
	enum { TAIL_SIZE = 128 << 10 };
	const struct recording_set *set = plan->set;
	bool has_streams = false, has_time = true;
	vector_each (recording, &set->recordings) {
		has_streams |= (*recording)->streams.count > 0;
		has_time &= !(*recording)->streams.count || (*recording)->trace.has_time;
	}
	if (!has_streams)
		return true;
	struct decoder decoder;
	uint64_t last = 0;
	const struct transfer_sink sink = {note_last_time, &last};
	const struct progress unseen = {0};
	decoder_init(&decoder, set, set->programs->pool,
		     (struct decode_options){.is_quick = plan->options->is_quick});
	bool is_fine =
		(!has_time || decoder_run(&decoder, sink, (struct decode_request){.tail_size = TAIL_SIZE},
					  &unseen, error)) &&
		(last || decoder_run(&decoder, sink, (struct decode_request){0}, &unseen, error));
	decoder_deinit(&decoder);
	*end = MAX(*end, last);
	return is_fine;
}

static uint64_t absolute_time(const struct output_settings *settings, uint64_t time, enum time_origin origin)
{
	switch (origin) {
	case FROM_START: return settings->start_time + time;
	case FROM_END: return settings->end_time - MIN(time, settings->end_time);
	default: return time;
	}
}

bool plan_times(struct plan *plan, struct error *error)
{
	const struct options *options = plan->options;
	struct output_settings *settings = &plan->settings;
	uint64_t start = UINT64_MAX, end = 0;
	vector_each (recording, &plan->set->recordings) {
		if ((*recording)->source.reader) {
			start = MIN(start, (*recording)->first_time);
			end = MAX(end, (*recording)->last_time);
		}
		if ((*recording)->schedule.has_waits && !recording_has_trace(*recording)) {
			start = MIN(start, (*recording)->schedule.span.start);
			end = MAX(end, (*recording)->schedule.span.end);
		}
	}
	bool counts_back = options->from_origin == FROM_END || options->to_origin == FROM_END;
	if (!decoder_find_start(plan->set, &start, error) ||
	    ((counts_back || plan->needs & NEEDS_END_TIME) && !find_end_of_traces(plan, &end, error)))
		return false;
	if (counts_back && !end)
		return fail_usage(
			error, "%s: --time cannot count back from the end, since the recording has no times",
			plan->set->recordings.at[0]->name);
	settings->start_time = start == UINT64_MAX ? 0 : start;
	settings->end_time = MAX(end, settings->start_time);
	plan->selection.from = absolute_time(settings, plan->selection.from, options->from_origin);
	plan->selection.to = absolute_time(settings, plan->selection.to, options->to_origin);
	return true;
}
