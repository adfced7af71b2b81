#include "output/perfetto_overview.h"

#include "output/perfetto_fields.h"
#include "output/perfetto_packets.h"
#include "output/perfetto_sched.h"

static void list_thread(struct buffer *out, const struct output_settings *settings,
			const struct thread *thread)
{
	const struct process *process = thread->process, *parent = overview_parent(process);
	const char *name = selection_thread_name(settings->selection, thread);
	perfetto_list_thread(out, settings->start_time,
			     (struct listed_thread){process->shown_pid, thread->shown_tid, name,
						    thread == process->first_thread ? name : NULL,
						    parent ? parent->shown_pid : 0});
}

/* An event on any track, without interned names. end_event() follows its further fields. */
struct open_event {
	size_t packet, event;
};

static struct open_event begin_event(struct buffer *out, uint64_t track, uint64_t time, unsigned type,
				     const char *name)
{
	struct open_event open = {.packet = proto_begin(out, TRACE_PACKET)};
	proto_number(out, PACKET_TIMESTAMP, time);
	proto_number(out, PACKET_SEQUENCE, OVERVIEW_SEQUENCE);
	open.event = proto_begin(out, PACKET_TRACK_EVENT);
	proto_number(out, EVENT_TYPE, type);
	proto_number(out, EVENT_TRACK, track);
	if (name)
		proto_text(out, EVENT_NAME_TEXT, name);
	return open;
}

static void end_event(struct buffer *out, struct open_event open)
{
	proto_end(out, open.event);
	proto_end(out, open.packet);
}

static void add_arrow_end(struct buffer *out, const struct thread *thread, uint64_t time, bool is_head,
			  const struct thread *other, uint64_t flow)
{
	AUTO_FREE char *name = overview_arrow_label(other, time, is_head);
	struct open_event open = begin_event(out, perfetto_thread_track(thread, 0), time, TYPE_INSTANT, name);
	proto_fixed(out, is_head ? EVENT_ENDING_FLOW : EVENT_FLOW, flow);
	end_event(out, open);
}

static void add_arrows(const struct overview *overview, const bool *is_shown, struct destination *destination)
{
	uint64_t flow = 0;
	vector_each (thread, &overview->set->threads) {
		vector_each (wait, &(*thread)->off_cpu) {
			const struct thread *waker = overview_waker(overview, *thread, wait);
			if (!waker || !is_shown[waker->index] || !is_shown[(*thread)->index])
				continue;
			add_arrow_end(&destination->own.bytes, waker, wait->woken, false, *thread, ++flow);
			add_arrow_end(&destination->own.bytes, *thread, MAX(wait->end, wait->woken + 1), true,
				      waker, flow);
			destination_spill(destination);
		}
	}
}

static void describe_track(struct buffer *out, uint64_t track, uint64_t parent, uint64_t time)
{
	size_t packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_TIMESTAMP, time);
	size_t descriptor = proto_begin(out, PACKET_TRACK_DESCRIPTOR);
	proto_number(out, TRACK_UUID, track);
	proto_text(out, TRACK_NAME, "Processes");
	if (parent)
		proto_number(out, TRACK_PARENT, parent);
	proto_end(out, descriptor);
	proto_end(out, packet);
}

/* The viewer draws tracks of one name as the rows of one. */
static void add_process_bars(const struct overview *overview, const struct process_bars *bars,
			     struct destination *destination)
{
	struct buffer *out = &destination->own.bytes;
	const uint64_t group = (uint64_t)1 << 61;
	if (bars->count)
		describe_track(out, group, 0, bars->at[0].shown.start);
	for (uint32_t i = 0; i < bars->track_count; i++)
		describe_track(out, group + 1 + i, group, bars->at[0].shown.start);
	vector_each (bar, bars) {
		uint64_t track = group + 1 + bar->track;
		struct open_event open =
			begin_event(out, track, bar->shown.start, TYPE_BEGIN,
				    selection_thread_name(overview->selection, bar->process->first_thread));
		perfetto_add_argument(out, &(struct argument){"pid", ARGUMENT_COUNT,
							      .number = (uint64_t)bar->process->pid});
		if (bar->parent)
			perfetto_add_argument(out, &(struct argument){"parent", ARGUMENT_COUNT,
								      .number = (uint64_t)bar->parent->pid});
		end_event(out, open);
		end_event(out, begin_event(out, track, bar->shown.end, TYPE_END, NULL));
		destination_spill(destination);
	}
}

void perfetto_write_overview(const struct results *results, const bool *is_shown,
			     struct destination *destination)
{
	const struct recording_set *set = results->set;
	struct overview overview = {set, results->settings->selection, results->threshold.duration};
	struct process_bars bars = overview_processes(&overview);
	AUTO_FREE bool *is_listed = allocate_zeroed(set->threads.count + 1, sizeof(bool));
	vector_each (bar, &bars)
		is_listed[bar->process->first_thread->index] = true;
	for (size_t i = 0; i < set->threads.count; i++)
		if (is_shown[i])
			is_listed[i] = is_listed[set->threads.at[i]->process->first_thread->index] = true;
	for (size_t i = 0; i < set->threads.count; i++) {
		const struct thread *thread = set->threads.at[i];
		if (!is_listed[i])
			continue;
		if (!is_shown[i] && thread == thread->process->first_thread)
			perfetto_describe_process(&destination->own.bytes, thread->process,
						  selection_thread_name(overview.selection, thread),
						  results->settings->start_time);
		list_thread(&destination->own.bytes, results->settings, thread);
		destination_spill(destination);
	}
	perfetto_write_sched(&overview, is_listed, results->settings->start_time, destination);
	add_arrows(&overview, is_shown, destination);
	add_process_bars(&overview, &bars, destination);
	vector_free(&bars);
}
