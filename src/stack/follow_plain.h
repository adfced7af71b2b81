/* The loop over the transfers that need no decision, which are most of them. */
#pragma once

#include "recording/transfer.h"
#include "stack/call_stack.h"

enum { PLAIN_ROUND = 1024 }; /* the most transfers that follow_plain() takes at once */

/* Field by field: given a whole struct, gcc builds it on the stack first, and then stalls reading it back. */
static ALWAYS_INLINE void put_event(struct event *event, const struct transfer *transfer,
				    function_id function, size_t depth, size_t kind)
{
	memcpy(event, transfer, offsetof(struct event, function));
	event->function = function;
	event->depth = (uint16_t)depth;
	event->kind = (uint8_t)kind;
	event->flags = 0;
}

_Static_assert(offsetof(struct event, instructions) == offsetof(struct transfer, instructions) &&
		       offsetof(struct event, cycles) == offsetof(struct transfer, cycles),
	       "put_event() copies the time and these at once");

static ALWAYS_INLINE bool is_plain_return(const struct frame *top, const struct transfer *transfer)
{
	return transfer->kind == TRANSFER_RETURN && top->return_address == transfer->address && !top->flags;
}

static ALWAYS_INLINE bool is_plain_jump(const struct frame *top, const struct transfer *transfer)
{
	return transfer->kind == TRANSFER_JUMP && transfer->flags & (BY_DIRECT_JUMP | TO_FUNCTION_START) &&
	       !top->flags && top->function != transfer->function;
}

static ALWAYS_INLINE uint8_t flags_of_jump(const struct transfer *transfer)
{
	return transfer->flags & (TO_FUNCTION_START | TO_NO_BOUNDS) ? EVENT_IS_TAIL_CALL : EVENT_IS_NO_CALL;
}

/* Whether the transfers from this one on can become events as they are, if they go at most `depth` deeper. */
static ALWAYS_INLINE bool may_follow_plain(const struct call_stack *stack, const struct transfer *transfer,
					   size_t depth)
{
	return stack->depth + depth <= DEEPEST_EVENT && !stack->instructions && !stack->cycles &&
	       transfer->time >= stack->now;
}

/* Takes plain calls, jumps and matching returns for as long as they come. */
static ALWAYS_INLINE const struct transfer *follow_plain(struct call_stack *stack,
							 const struct transfer *transfer,
							 const struct transfer *end, bool marks_call_sites)
{
	struct timeline *timeline = stack->timeline;
	if (transfer == end || !may_follow_plain(stack, transfer, PLAIN_ROUND))
		return transfer;
	ptrdiff_t most = MIN(MIN(PLAIN_ROUND, (timeline->limit - timeline->next) / 2), end - transfer);
	struct frame *top = call_stack_top(stack), *last = stack->frames.at + stack->frames.capacity - 1;
	struct event *event = timeline->next;
	size_t depth = stack->depth;

	for (end = transfer + most;
	     transfer < end && likely(!(transfer->flags & (TO_STUB | TO_UNWIND_HELPER))); transfer++) {
		if (transfer->kind == TRANSFER_CALL && likely(top < last)) {
			*++top = (struct frame){transfer->address, transfer->function};
			if (marks_call_sites) {
				put_event(event, transfer, FUNCTION_NONE, depth, EVENT_CALL_SITE);
				event++->value = transfer->address;
			}
			put_event(event++, transfer, transfer->function, depth++, EVENT_ENTER);
		} else if (likely(is_plain_return(top, transfer))) {
			put_event(event++, transfer, top->function, --depth, EVENT_LEAVE);
			top--;
		} else if (transfer->kind == TRANSFER_CODE && !transfer->instructions) {
			put_event(event, transfer, top->function, depth, EVENT_CODE);
			event++->code = transfer->code;
		} else if (is_plain_jump(top, transfer)) {
			put_event(event, transfer, top->function, depth - 1, EVENT_LEAVE);
			event++->flags = EVENT_IS_NO_RETURN;
			top->function = transfer->function;
			put_event(event, transfer, top->function, depth - 1, EVENT_ENTER);
			event->instructions = event->cycles = 0;
			event++->flags = flags_of_jump(transfer);
		} else {
			break;
		}
	}

	if (event > timeline->next)
		stack->now = event[-1].time;
	timeline->next = event;
	stack->frames.count = (size_t)(top + 1 - stack->frames.at);
	stack->depth = depth;
	return transfer;
}
