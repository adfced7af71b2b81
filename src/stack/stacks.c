#include "stack/stacks.h"

#include "stack/follow.h"
#include "stack/guests.h"
#include "stack/pauses.h"

/* For all threads together. Past it, a thread stops waiting and decides with the transfers that it has. */
enum { MOST_PENDING = 4 * FARTHEST_LOOK_AHEAD, MOST_QUEUED_CODE = 2 * MOST_PENDING /* of one thread */ };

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
	vector_extend_to(&stacks->is_multithreaded, set->processes.count);
	vector_each (thread, &set->threads) {
		stacks->unseen_count += may_begin_in_mid_stack(*thread);
		stacks->is_multithreaded.at[(*thread)->process->index] |=
			*thread != (*thread)->process->first_thread;
	}
	vector_each (recording, &set->recordings)
		stacks->tracking.has_met_mid_stack |= (*recording)->trace.has_holes || set->guests;
}

static size_t count_pending(const struct tracker *tracker)
{
	return tracker->pending.count - tracker->first_pending;
}

static void queue_for_others(struct stacks *stacks, struct tracker *tracker)
{
	heap_push(&stacks->waiting, (struct heap_item){tracker->pending.at[tracker->first_pending].time,
						       tracker->thread->index, tracker});
}

/* Looking again only when the queue has doubled keeps the cost linear. */
static void plan_retry(struct stacks *stacks, struct tracker *tracker)
{
	if (tracker->waits_for_others)
		queue_for_others(stacks, tracker);
	tracker->retry_at = MIN(2 * count_pending(tracker), FARTHEST_LOOK_AHEAD + 1);
}

static void follow_pending(struct stacks *stacks, struct tracker *tracker, bool are_all)
{
	tracker->waits_for_others = false;
	size_t taken = follow_transfers(tracker, tracker->pending.at + tracker->first_pending,
					count_pending(tracker), are_all, NULL);
	stacks->pending_count -= taken;
	tracker->first_pending += taken;
	size_t left = count_pending(tracker);
	if (tracker->first_pending >= left) {
		memmove(tracker->pending.at, tracker->pending.at + tracker->first_pending,
			left * sizeof(struct transfer));
		tracker->pending.count = left;
		tracker->first_pending = 0;
	}
	if (left)
		plan_retry(stacks, tracker);
	else
		vector_free(&tracker->pending);
}

/* Lets the threads that wait for each other go on in order of time, up to `time`. */
static void follow_waiting(struct stacks *stacks, uint64_t time, bool are_all)
{
	while (stacks->waiting.count && stacks->waiting.at[0].key <= time) {
		struct tracker *tracker = heap_pop(&stacks->waiting).pointer;
		stacks->tracking.horizon =
			MIN(time, stacks->waiting.count ? stacks->waiting.at[0].key : UINT64_MAX);
		follow_pending(stacks, tracker, are_all);
	}
	stacks->tracking.horizon = time;
}

/* A lookahead ends there, and other threads may wait for the fiber that is suspended. */
static bool has_stack_load(const struct transfer *transfers, size_t count)
{
	while (count && transfers[count - 1].kind != TRANSFER_STACK_LOAD)
		count--;
	return count;
}

/* Otherwise code can stay among the transfers, which is faster, since no limit to looking around is met. */
static bool may_look_far(const struct transfer *transfers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (unlikely(transfers[i].kind == TRANSFER_GAP))
			return true;
	return count >= FARTHEST_LOOK_AHEAD;
}

static void queue_code(struct stacks *stacks, struct tracker *tracker, const struct transfer **transfers,
		       size_t *count)
{
	vector_reserve(&stacks->controls, 1);
	code_queue_add(&tracker->code, count_pending(tracker), *transfers, *count, &stacks->controls);
	*transfers = stacks->controls.at;
	*count = stacks->controls.count;
}

static bool is_full(const struct stacks *stacks, const struct tracker *tracker)
{
	return stacks->pending_count > MOST_PENDING ||
	       tracker->code.items.count - tracker->code.first > MOST_QUEUED_CODE;
}

/* A guest's thread that moves to another virtual CPU needs the stack that it left on the last one. Such a run
 * starts its segment. */
static void catch_up_with_guest(struct stacks *stacks, struct tracker *tracker,
				const struct transfer *transfers, size_t count)
{
	if (count < 2 || transfers[1].kind != TRANSFER_GUEST_BEGIN)
		return;
	struct tracker *guest = tracker_of(&stacks->tracking, transfers[1].thread),
		       *last = guest->last_fed_host;
	guest->last_fed_host = tracker;
	if (last && last != tracker && last->pending.count && !last->waits_for_others)
		follow_pending(stacks, last, true);
}

static void feed(struct stacks *stacks, struct tracker *tracker, const struct transfer *transfers,
		 size_t count)
{
	tracker->has_sibling_threads = stacks->is_multithreaded.at[tracker->thread->process->index];
	follow_waiting(stacks, count ? transfers[0].time : 0,
		       false); /* segments come in order of their starts */
	catch_up_with_guest(stacks, tracker, transfers, count);
	bool was_waiting = tracker->pending.count;
	bool queues_code = stacks->has_code && (was_waiting || may_look_far(transfers, count));
	if (queues_code)
		queue_code(stacks, tracker, &transfers, &count);
	size_t taken = was_waiting ? 0 : follow_transfers(tracker, transfers, count, false, stacks->matching);
	if (taken == count)
		return;
	transfers += taken;
	count -= taken;
	if (stacks->has_code && !queues_code)
		queue_code(stacks, tracker, &transfers, &count);
	vector_append(&tracker->pending, transfers, count);
	stacks->pending_count += count;

	if (!was_waiting)
		plan_retry(stacks, tracker);
	else if (!tracker->waits_for_others &&
		 (count_pending(tracker) >= tracker->retry_at ||
		  (tracker->has_sibling_threads && stacks->tracking.fiber_count &&
		   has_stack_load(transfers, count))))
		follow_pending(stacks, tracker, false);
	if (is_full(stacks, tracker))
		follow_waiting(stacks, UINT64_MAX, false);
	if (is_full(stacks, tracker) && tracker->pending.count)
		follow_pending(stacks, tracker, true);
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
	/* A thread that begins in a missing program or a guest may yet turn out to be in mid-stack. */
	tracking->has_met_mid_stack = is_new && !tracker->stack.frames.count &&
				      (tracker->state == TRACKER_LOST || tracker->has_met_guest);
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
	stacks->waiting.count = 0;
	vector_each (tracker, &tracking->trackers)
		if (*tracker && (*tracker)->pending.count)
			queue_for_others(stacks, *tracker);
	follow_waiting(stacks, UINT64_MAX, true);
	vector_each (tracker, &tracking->trackers) {
		if (*tracker && !(*tracker)->thread->recording->host) {
			timeline_switch(tracking->timeline, (*tracker)->thread);
			guests_end(*tracker);
			pauses_extend_to_selection(*tracker);
			pauses_end_thread(*tracker);
		}
	}
	vector_free(&stacks->waiting);
	vector_free(&stacks->controls);
	vector_free(&stacks->is_multithreaded);
	tracking_free(tracking);
}
