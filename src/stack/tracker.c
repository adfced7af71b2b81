#include "stack/tracker.h"

#include "recording/recording.h"

struct tracker *tracker_of(struct tracking *tracking, const struct thread *thread)
{
	vector_extend_to(&tracking->trackers, thread->index + 1);
	vector_extend_to(&tracking->suspended, thread->process->index + 1);
	struct tracker **tracker = &tracking->trackers.at[thread->index];
	if (!*tracker) {
		*tracker = NEW(struct tracker);
		**tracker = (struct tracker){.tracking = tracking,
					     .thread = thread,
					     .next_rename = thread_next_rename(thread, 0),
					     .stack.timeline = tracking->timeline,
					     .slack = thread->recording->return_slack};
	}
	return *tracker;
}

void tracking_free(struct tracking *tracking)
{
	vector_each (tracker, &tracking->trackers) {
		if (!*tracker)
			continue;
		vector_free(&(*tracker)->stack.frames);
		vector_free(&(*tracker)->stack.inlined);
		hypotheses_free(&(*tracker)->hypotheses);
		vector_free(&(*tracker)->at_fork);
		vector_free(&(*tracker)->at_transaction);
		vector_free(&(*tracker)->pending);
		vector_free(&(*tracker)->code.items);
		free(*tracker);
	}
	vector_each (suspended, &tracking->suspended)
		suspended_stacks_free(suspended);
	vector_free(&tracking->trackers);
	vector_free(&tracking->suspended);
	vector_free(&tracking->forgotten_fibers);
	map_free(&tracking->fiber_entries);
	vector_free(&tracking->fill);
	vector_free(&tracking->spare_frames);
	vector_free(&tracking->spare_inlined);
	vector_free(&tracking->candidates);
	lookahead_free(&tracking->lookahead);
	lookahead_free(&tracking->far_lookahead);
	landing_pads_free(&tracking->pads);
}

void tracker_advance(struct tracker *tracker, const struct transfer *transfer)
{
	struct call_stack *stack = &tracker->stack;
	if (stack->instructions + transfer->instructions > UINT32_MAX ||
	    stack->cycles + transfer->cycles > UINT32_MAX)
		call_stack_flush_work(stack);
	stack->instructions += transfer->instructions;
	stack->cycles += transfer->cycles;
	if (transfer->time < stack->now)
		tracker->tracking->stats->clamped_times++;
	else
		stack->now = transfer->time;
}

bool tracker_counts(const struct tracker *tracker, const struct transfer *transfer)
{
	const struct selection *selection = tracker->tracking->selection;
	if (!selection)
		return true;
	tracker = tracker->host ? tracker->host : tracker;
	bool is_on_cpu = !selection->cpus.count;
	vector_each (cpu, &selection->cpus) {
		const struct sched_interval *interval =
			recording_sched_interval(tracker->thread->recording, *cpu, transfer->time);
		is_on_cpu |=
			interval && interval->thread == tracker->thread && interval->start <= transfer->time;
	}
	return is_on_cpu && selection_has_moment(selection, tracker->thread, transfer->time);
}

struct frame frame_for(const struct transfer *transfer, uint64_t return_address, unsigned flags)
{
	flags |= transfer->flags & TO_STUB ? FRAME_IS_HIDDEN : 0;
	return (struct frame){
		.return_address = return_address, .function = transfer->function, .flags = (uint16_t)flags};
}
