#include "stack/stacks.h"

#include "stack/follow.h"
#include "stack/pauses.h"

/* For all threads together. Past it, a thread stops waiting and decides with the transfers that it has. */
enum { MOST_PENDING = 4 * FARTHEST_LOOK_AHEAD };

/* A thread whose creation was recorded begins at its clone(), or on its parent's stack. */
static bool may_begin_in_mid_stack(const struct thread *thread)
{
	return !thread->parent && (thread->starts_trace || thread->process->space->mappings.count);
}

void stacks_init(struct stacks *stacks, const struct recording_set *set, struct timeline *timeline,
		 struct prepass *prepass, bool is_prepass, struct stats *stats)
{
	*stacks = (struct stacks){.tracking = {.timeline = timeline,
					       .functions = &set->programs->functions,
					       .stats = stats,
					       .prepass = prepass,
					       .is_prepass = is_prepass}};
	vector_each (thread, &set->threads)
		stacks->unseen_count += may_begin_in_mid_stack(*thread);
	vector_each (recording, &set->recordings)
		stacks->tracking.has_met_mid_stack |= (*recording)->trace.has_holes;
}

static void follow_pending(struct stacks *stacks, struct tracker *tracker, bool are_all)
{
	size_t taken = follow_transfers(tracker, tracker->pending.at, tracker->pending.count, are_all);
	stacks->pending_count -= taken;
	tracker->pending.count -= taken;
	if (tracker->pending.count)
		memmove(tracker->pending.at, tracker->pending.at + taken,
			tracker->pending.count * sizeof(struct transfer));
	else
		vector_free(&tracker->pending);
}

static void feed(struct stacks *stacks, struct tracker *tracker, const struct transfer *transfers,
		 size_t count)
{
	bool was_waiting = tracker->pending.count;
	size_t taken = was_waiting ? 0 : follow_transfers(tracker, transfers, count, false);
	if (taken == count)
		return;
	vector_append(&tracker->pending, transfers + taken, count - taken);
	stacks->pending_count += count - taken;

	/* Looking again only when the queue has doubled keeps the cost linear. */
	bool is_full = stacks->pending_count > MOST_PENDING;
	if (was_waiting && !is_full && tracker->pending.count < tracker->retry_at)
		return;
	if (was_waiting || is_full)
		follow_pending(stacks, tracker, is_full);
	tracker->retry_at = MIN(2 * tracker->pending.count, FARTHEST_LOOK_AHEAD + 1);
}

static bool take(void *context, const struct thread *thread, const struct transfer *transfers, size_t count)
{
	struct stacks *stacks = context;
	struct tracking *tracking = &stacks->tracking;
	struct tracker *tracker = tracker_of(tracking, thread);
	bool is_new = tracker->state == TRACKER_NOT_STARTED;
	feed(stacks, tracker, transfers, count);
	if (!tracking->is_prepass || tracking->has_met_mid_stack)
		return true;
	/* A thread that begins in a missing program may yet turn out to be in mid-stack. */
	tracking->has_met_mid_stack =
		is_new && !tracker->stack.frames.count && tracker->state == TRACKER_LOST;
	return !(is_new && may_begin_in_mid_stack(thread) && --stacks->unseen_count == 0) ||
	       tracking->has_met_mid_stack;
}

struct transfer_sink stacks_sink(struct stacks *stacks)
{
	return (struct transfer_sink){take, stacks};
}

void stacks_finish(struct stacks *stacks)
{
	struct tracking *tracking = &stacks->tracking;
	/* By index, since a fork adds a tracker. */
	for (size_t i = 0; i < tracking->trackers.count; i++) {
		struct tracker *tracker = tracking->trackers.at[i];
		if (tracker && tracker->pending.count)
			follow_pending(stacks, tracker, true);
	}
	vector_each (tracker, &tracking->trackers) {
		if (*tracker) {
			timeline_switch(tracking->timeline, (*tracker)->thread);
			pauses_extend_to_selection(*tracker);
			pauses_end_thread(*tracker);
		}
	}
	tracking_free(tracking);
}
