#include "stack/follow.h"

#include "stack/fibers.h"
#include "stack/landing.h"
#include "stack/marks.h"
#include "stack/pauses.h"
#include "stack/renames.h"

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

/* Takes plain calls, jumps and matching returns for as long as they come. Most transfers are. */
static const struct transfer *follow_plain(struct call_stack *stack, const struct transfer *transfer,
					   const struct transfer *end)
{
	enum { ROUND = 1024 };
	struct timeline *timeline = stack->timeline;
	if (stack->depth + ROUND > DEEPEST_EVENT || stack->instructions || stack->cycles ||
	    transfer->time < stack->now)
		return transfer;
	ptrdiff_t most = MIN(MIN(ROUND, (timeline->limit - timeline->next) / 2), end - transfer);
	struct frame *top = call_stack_top(stack), *last = stack->frames.at + stack->frames.capacity - 1;
	struct event *event = timeline->next;
	size_t depth = stack->depth;

	for (end = transfer + most; transfer < end && likely(!(transfer->flags & (TO_STUB | TO_SET_JUMP)));
	     transfer++) {
		if (transfer->kind == TRANSFER_CALL && likely(top < last)) {
			*++top = (struct frame){transfer->address, transfer->function};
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

static void remember_set_jump(struct call_stack *stack, const struct transfer *transfer)
{
	struct frame *top = call_stack_top(stack);
	if (!(transfer->flags & TO_SET_JUMP) || stack->frames.count < 2)
		return;
	top[-1].set_jumps |= set_jump_bit(top->return_address);
	top[-1].flags &= (uint16_t)~FRAME_HAS_CAUGHT;
}

static void take_call(struct tracker *tracker, const struct transfer *transfer, unsigned frame_flags)
{
	tracker_advance(tracker, transfer);
	if (tracker->tracking->marks_call_sites && transfer->kind == TRANSFER_CALL)
		timeline_add(tracker->stack.timeline,
			     (struct event){.time = tracker->stack.now,
					    .value = transfer->address,
					    .depth = event_depth(tracker->stack.depth),
					    .kind = EVENT_CALL_SITE});
	call_stack_push(&tracker->stack, frame_for(transfer, transfer->address, frame_flags), 0);
	remember_set_jump(&tracker->stack, transfer);
}

static bool take_return(struct tracker *tracker, const struct transfer *transfer,
			struct upcoming_transfers upcoming)
{
	struct call_stack *stack = &tracker->stack;
	struct frame *top = call_stack_top(stack);
	bool is_on_same_stack = !(top->flags & FRAME_LOADED_STACK);
	/* A signal handler normally returns to the code that calls sigreturn. If it returns straight to where
	 * the signal struck, it is a function that the real handler had sigreturn go to, as Go does to
	 * preempt. */
	if (top->flags & FRAME_IS_HANDLER && is_on_same_stack &&
	    !returns_to(top, transfer->address, tracker->slack)) {
		tracker_advance(tracker, transfer);
		top->flags |= FRAME_IS_RESTORER;
		call_stack_replace(stack, transfer->function, EVENT_IS_NO_CALL);
		return true;
	}
	bool is_to_untraced_caller =
		!top->return_address && upcoming.next < upcoming.end &&
		(upcoming.next->kind == TRANSFER_GAP || upcoming.next->kind == TRANSFER_PAUSE);
	if (is_on_same_stack && stack->frames.count > 1 &&
	    (returns_to(top, transfer->address, tracker->slack) || is_to_untraced_caller)) {
		tracker_advance(tracker, transfer);
		call_stack_unwind(stack, stack->frames.count - 1, false);
		return true;
	}
	return landing_resolve(tracker, transfer, upcoming, tracker_advance);
}

static bool take_jump(struct tracker *tracker, const struct transfer *transfer,
		      struct upcoming_transfers upcoming)
{
	struct call_stack *stack = &tracker->stack;
	const struct frame *top = call_stack_top(stack);
	bool is_to_start = transfer->flags & TO_FUNCTION_START,
	     is_elsewhere = top->function != transfer->function;
	bool is_plain =
		transfer->flags & BY_DIRECT_JUMP ||
		(!(top->flags & FRAME_LOADED_STACK) &&
		 (is_to_start || !is_elsewhere || transfer->flags & TO_STUB || top->flags & FRAME_IS_HIDDEN));
	if (!is_plain)
		return landing_resolve(tracker, transfer, upcoming, tracker_advance);

	tracker_advance(tracker, transfer);
	if (is_elsewhere && !(transfer->flags & TO_STUB)) {
		call_stack_jump(stack, transfer->function, flags_of_jump(transfer));
		remember_set_jump(stack, transfer);
	}
	return true;
}

static void take_probe(struct tracker *tracker, const struct transfer *transfer)
{
	const struct probe_sink *probes = &tracker->tracking->probes;
	if (probes->see)
		probes->see(probes->context, transfer->address, &tracker->stack.frames);
}

static bool follow_running(struct tracker *tracker, const struct transfer *transfer,
			   struct upcoming_transfers upcoming)
{
	switch (transfer->kind) {
	case TRANSFER_CALL: take_call(tracker, transfer, 0); return true;
	case TRANSFER_RETURN: return take_return(tracker, transfer, upcoming);
	case TRANSFER_JUMP: return take_jump(tracker, transfer, upcoming);
	case TRANSFER_ENTER: take_call(tracker, transfer, FRAME_ENTERED_KERNEL); return true;
	case TRANSFER_EXIT: return pauses_take_kernel_exit(tracker, transfer, upcoming);
	case TRANSFER_PAUSE: pauses_take_pause(tracker, transfer); return true;
	case TRANSFER_INLINED:
		tracker_advance(tracker, transfer);
		call_stack_show_inlined(&tracker->stack, transfer->inlined);
		return true;
	case TRANSFER_STACK_LOAD: return fibers_take_stack_load(tracker, transfer);
	default: tracker_advance(tracker, transfer); return true;
	}
}

static bool follow_any(struct tracker *tracker, const struct transfer *transfer,
		       struct upcoming_transfers upcoming)
{
	switch (transfer->kind) {
	case TRANSFER_RESUME:
	case TRANSFER_SYNC: return pauses_take_resume(tracker, transfer, upcoming);
	case TRANSFER_GAP: pauses_take_gap(tracker, transfer); return true;
	case TRANSFER_PROBE: take_probe(tracker, transfer); return true;
	case TRANSFER_CODE: marks_take_code(tracker, transfer); return true;
	case TRANSFER_PAYLOAD_BIT: marks_take_payload_bit(tracker, transfer); return true;
	case TRANSFER_HOLE: pauses_end_thread(tracker); return true;
	case TRANSFER_MARK: marks_take_mark(tracker, transfer); return true;
	default: return tracker->state != TRACKER_RUNNING || follow_running(tracker, transfer, upcoming);
	}
}

static const struct transfer *follow_until(struct tracker *tracker, const struct transfer *transfer,
					   const struct transfer *stop, struct upcoming_transfers upcoming)
{
	for (; transfer < stop; transfer++) {
		if (tracker->state == TRACKER_RUNNING && !tracker->tracking->marks_call_sites &&
		    (transfer = follow_plain(&tracker->stack, transfer, stop)) == stop)
			break;
		upcoming.next = transfer + 1;
		if (!follow_any(tracker, transfer, upcoming))
			break;
	}
	return transfer;
}

size_t follow_transfers(struct tracker *tracker, const struct transfer *transfers, size_t count, bool are_all)
{
	const struct transfer *transfer = transfers, *end = transfers + count;
	timeline_switch(tracker->stack.timeline, tracker->thread);
	for (;;) {
		const struct transfer *at_rename = end;
		if (unlikely(tracker->next_rename != UINT64_MAX))
			at_rename = transfer + count_while(i, (size_t)(end - transfer),
							   transfer[i].time < tracker->next_rename);
		transfer = follow_until(tracker, transfer, at_rename,
					(struct upcoming_transfers){NULL, end, are_all});
		if (transfer < at_rename || transfer == end)
			return (size_t)(transfer - transfers);
		take_rename(tracker);
	}
}
