#include "stack/matching.h"

#include "stack/follow_plain.h"

enum { SHORTEST_RUN = 16, DEEPEST_RUN = 2 * PLAIN_ROUND };

void matching_begin(struct matching *matching, size_t transfer_count)
{
	/* A jump makes two events. If the room runs out, the rest is simply not matched. */
	size_t room = transfer_count + transfer_count / 4;
	matching->runs.count = matching->next_run = matching->frames.count = 0;
	matching->events = shared_events_renew(matching->events, room);
	matching->room =
		(struct timeline){.next = matching->events->at, .limit = matching->events->at + room};
}

/* The frame at the bottom stands for all that are unknown. Its flag keeps a plain transfer from touching it.
 */
static const struct transfer *follow_run(struct call_stack *stack, const struct transfer *transfer,
					 const struct transfer *end)
{
	stack->frames.count = stack->depth = 0;
	vector_push(&stack->frames, (struct frame){.flags = FRAME_IS_INFERRED});
	for (const struct transfer *before = NULL;
	     transfer != before && stack->depth + PLAIN_ROUND <= DEEPEST_RUN;) {
		vector_reserve(&stack->frames, PLAIN_ROUND);
		before = transfer;
		transfer = follow_plain(stack, transfer, end, false);
	}
	return transfer;
}

/* After any other transfer, the stack may hold instructions that the run's first event would have to carry.
 */
static bool makes_event(const struct transfer *transfer)
{
	return transfer->kind <= TRANSFER_JUMP && !(transfer->flags & TO_STUB);
}

void matching_add_segment(struct matching *matching, const struct transfer *transfers, size_t count)
{
	struct call_stack stack = {.timeline = &matching->room};
	for (const struct transfer *at = transfers, *end = transfers + count; end - at > SHORTEST_RUN;) {
		if (!makes_event(at++))
			continue;
		struct event *events = matching->room.next;
		const struct transfer *first = at;
		at = follow_run(&stack, first, end);
		if (at - first < SHORTEST_RUN) {
			matching->room.next = events;
			continue;
		}
		vector_push(&matching->runs,
			    (struct matched_run){first, at, (size_t)(events - matching->events->at),
						 (size_t)(matching->room.next - events),
						 matching->frames.count, stack.depth});
		vector_append(&matching->frames, stack.frames.at + 1, stack.depth);
	}
	vector_free(&stack.frames);
}

const struct matched_run *matching_next_run(struct matching *matching, const struct transfer *from,
					    const struct transfer *to)
{
	for (; matching->next_run < matching->runs.count; matching->next_run++) {
		const struct matched_run *run = &matching->runs.at[matching->next_run];
		if (run->first >= from)
			return run->end <= to ? &matching->runs.at[matching->next_run++] : NULL;
	}
	return NULL;
}

const struct transfer *matching_apply(const struct matching *matching, const struct matched_run *run,
				      struct call_stack *stack)
{
	if (!may_follow_plain(stack, run->first, DEEPEST_RUN))
		return run->first;
	timeline_add_shared(stack->timeline, matching->events, run->first_event, run->event_count,
			    (uint16_t)stack->depth);
	vector_append(&stack->frames, matching->frames.at + run->first_frame, run->frame_count);
	stack->depth += run->frame_count;
	stack->now = run->end[-1].time;
	return run->end;
}

void matching_free(struct matching *matching)
{
	shared_events_release(matching->events);
	vector_free(&matching->runs);
	vector_free(&matching->frames);
	free(matching);
}
