#include "stack/follow.h"

#include "stack/fibers.h"
#include "stack/follow_plain.h"
#include "stack/guests.h"
#include "stack/kernel.h"
#include "stack/landing.h"
#include "stack/marks.h"
#include "stack/pauses.h"
#include "stack/renames.h"
#include "stack/unwinding.h"

static void take_call(struct tracker *tracker, const struct transfer *transfer, unsigned frame_flags)
{
	tracker_advance(tracker, transfer);
	if (tracker->tracking->marks_call_sites && !frame_flags)
		timeline_add(tracker->stack.timeline,
			     (struct event){.time = tracker->stack.now,
					    .value = transfer->address,
					    .depth = event_depth(tracker->stack.depth),
					    .kind = EVENT_CALL_SITE});
	call_stack_push(&tracker->stack, frame_for(transfer, transfer->address, frame_flags),
			frame_flags & FRAME_IS_INFERRED ? EVENT_IS_NO_CALL : 0);
	if (transfer->flags & TO_UNWIND_HELPER)
		unwinding_take_helper(tracker);
}

static bool is_call_or_return(const struct transfer *transfer)
{
	return transfer->kind <= TRANSFER_JUMP;
}

/* After a gap, a plain call can be mistaken for a signal handler. A return into the middle of a function
 * gives it away, if that is one of its callers, or goes on to anything but the kernel. */
static bool may_be_restorer(const struct frames *frames, const struct transfer *transfer,
			    const struct transfer *next)
{
	if (transfer->flags & (TO_FUNCTION_START | TO_NO_BOUNDS))
		return true;
	vector_each (frame, frames)
		if (frame->function == transfer->function && !(frame->flags & FRAME_IS_RESTORER))
			return false;
	return !next || !is_call_or_return(next);
}

/* The next transfer that changes the stack or the state of tracing, or NULL. */
static const struct transfer *next_control(struct upcoming_transfers upcoming)
{
	for (const struct transfer *next = upcoming.next; next < upcoming.end; next++)
		if (next->kind <= TRANSFER_HOLE && next->kind != TRANSFER_NONE && next->kind != TRANSFER_SYNC)
			return next;
	return NULL;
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
		const struct transfer *next = next_control(upcoming);
		if (!next && !upcoming.is_all)
			return false;
		if (may_be_restorer(&stack->frames, transfer, next)) {
			tracker_advance(tracker, transfer);
			top->flags |= FRAME_IS_RESTORER;
			call_stack_replace(stack, transfer->function, EVENT_IS_NO_CALL);
			return true;
		}
	}
	/* What was taken for the first frame in the kernel has a caller there. */
	if (top->flags & FRAME_ENTERED_KERNEL && is_kernel_address(transfer->address) &&
	    !returns_to(top, transfer->address, tracker->slack)) {
		tracker_advance(tracker, transfer);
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
		      struct upcoming_transfers upcoming, unsigned event_flags)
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
		call_stack_jump(stack, transfer->function, event_flags);
		if (transfer->flags & TO_UNWIND_HELPER)
			unwinding_take_helper(tracker);
	}
	return true;
}

static void take_probe(struct tracker *tracker, const struct transfer *transfer)
{
	const struct probe_sink *probes = &tracker->tracking->probes;
	if (probes->see)
		probes->see(probes->context, transfer, tracker);
}

static bool follow_running(struct tracker *tracker, const struct transfer *transfer,
			   struct upcoming_transfers upcoming)
{
	switch (transfer->kind) {
	case TRANSFER_CALL: take_call(tracker, transfer, 0); return true;
	case TRANSFER_RETURN: return take_return(tracker, transfer, upcoming);
	case TRANSFER_JUMP: return take_jump(tracker, transfer, upcoming, flags_of_jump(transfer));
	case TRANSFER_ENTER: return kernel_take_entry(tracker, transfer, upcoming);
	case TRANSFER_EXIT: return kernel_take_exit(tracker, transfer, upcoming);
	case TRANSFER_PAUSE: pauses_take_pause(tracker, transfer); return true;
	case TRANSFER_INLINED:
		tracker_advance(tracker, transfer);
		call_stack_show_inlined(&tracker->stack, transfer->inlined);
		return true;
	case TRANSFER_STACK_LOAD: return fibers_take_stack_load(tracker, transfer);
	default: tracker_advance(tracker, transfer); return true;
	}
}

/* Takes the transfers that probably ran in a gap, in no time. The real ones that follow are their lookahead.
 */
static void follow_fill(struct tracker *tracker, struct transfers *fill, struct upcoming_transfers upcoming)
{
	enum { LOOKED_AT = 1024 };
	size_t count = fill->count;
	vector_append(fill, upcoming.next, (size_t)MIN(upcoming.end - upcoming.next, LOOKED_AT));
	for (struct transfer *transfer = fill->at; transfer < fill->at + count; transfer++) {
		upcoming = (struct upcoming_transfers){transfer + 1, fill->at + fill->count, true};
		transfer->time = tracker->stack.now;
		transfer->instructions = transfer->cycles = 0;
		if (transfer->kind == TRANSFER_RESUME)
			pauses_take_resume(tracker, transfer, upcoming);
		else if (transfer->kind == TRANSFER_CALL)
			take_call(tracker, transfer, FRAME_IS_INFERRED);
		else if (tracker->state == TRACKER_RUNNING && transfer->kind == TRANSFER_JUMP)
			take_jump(tracker, transfer, upcoming, EVENT_IS_NO_CALL);
		else if (tracker->state == TRACKER_RUNNING)
			follow_running(tracker, transfer, upcoming);
	}
	fill->count = count;
}

/* False if it needs more upcoming transfers. */
static bool fill_gap(struct tracker *tracker, const struct transfer *transfer,
		     struct upcoming_transfers upcoming)
{
	struct tracking *tracking = tracker->tracking;
	const struct recording *recording = tracker->thread->recording;
	if ((!upcoming.is_all && upcoming.end - upcoming.next < GAP_SEARCH_REACH) ||
	    !lookahead_find_all_returns(&tracking->lookahead, upcoming, recording))
		return false;
	usual_depths_expect(&tracker->usual_depths, &tracking->lookahead);
	gap_fill_find(&tracking->fill, &tracker->before_gap, &tracker->stack.frames, upcoming, recording);
	pauses_end_wait(tracker, transfer);
	follow_fill(tracker, &tracking->fill, upcoming);
	usual_depths_correct(&tracker->usual_depths, &tracker->stack, &tracking->fill);
	tracker->has_filled_gap = true;
	return true;
}

/* After an overflow, the returns to come decide the stack as far as they reach, and the fill does the rest.
 */
static bool take_resume(struct tracker *tracker, const struct transfer *transfer,
			struct upcoming_transfers upcoming)
{
	bool follows_overflow = tracker->state == TRACKER_LOST && tracker->wait_cause == GAP_OVERFLOW &&
				tracker->stack.frames.count && !(transfer->flags & TO_PROGRAM_ENTRY) &&
				!tracker->slack;
	if (follows_overflow && !fill_gap(tracker, transfer, upcoming))
		return false;
	if (!tracker->has_filled_gap)
		return pauses_take_resume(tracker, transfer, upcoming);

	struct transfer arrival = *transfer;
	arrival.time = tracker->stack.now;
	arrival.instructions = arrival.cycles = 0;
	arrival.kind = TRANSFER_RESUME;
	if (!pauses_take_resume(tracker, &arrival, upcoming))
		return false;
	usual_depths_learn(&tracker->usual_depths, &tracker->stack.frames);
	tracker->has_filled_gap = false;
	return true;
}

static void take_gap(struct tracker *tracker, const struct transfer *transfer, const struct transfer *first)
{
	if (tracker->state != TRACKER_LOST && transfer->detail == GAP_OVERFLOW)
		gap_fill_keep_context(&tracker->before_gap, first, transfer);
	pauses_take_gap(tracker, transfer);
}

static bool follow_any(struct tracker *tracker, const struct transfer *transfer,
		       struct upcoming_transfers upcoming)
{
	switch (transfer->kind) {
	case TRANSFER_RESUME:
	case TRANSFER_SYNC: return take_resume(tracker, transfer, upcoming);
	case TRANSFER_GAP: take_gap(tracker, transfer, upcoming.first); return true;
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
		struct tracker *running = unlikely(tracker->guest) ? tracker->guest : tracker;
		if (running->state == TRACKER_RUNNING && !running->is_in_guest)
			transfer = unlikely(tracker->tracking->marks_call_sites)
					   ? follow_plain(&running->stack, transfer, stop, true)
					   : follow_plain(&running->stack, transfer, stop, false);
		if (transfer == stop)
			break;
		upcoming.next = transfer + 1;
		if (unlikely(transfer->kind >= TRANSFER_VM_ENTRY || tracker->has_met_guest) &&
		    guests_take(tracker, transfer))
			continue;
		if (!follow_any(running, transfer, upcoming))
			break;
	}
	return transfer;
}

/* The same, with the queued code in its places, up to the next rename. */
static const struct transfer *follow_with_code(struct tracker *tracker, const struct transfer *transfer,
					       const struct transfer *stop,
					       struct upcoming_transfers upcoming)
{
	struct code_queue *queue = &tracker->code;
	for (const struct queued_code *code; (code = code_queue_peek(queue)); queue->first++) {
		const struct transfer *next = upcoming.first + (code->next_control - queue->followed);
		if (next > stop || (next < upcoming.end && code->transfer.time >= tracker->next_rename))
			break;
		transfer = follow_until(tracker, transfer, next, upcoming);
		if (transfer < next)
			return transfer;
		if (unlikely(code->transfer.kind == TRANSFER_PROBE))
			take_probe(tracker->guest ? tracker->guest : tracker, &code->transfer);
		else
			marks_take_code(tracker, &code->transfer);
	}
	return follow_until(tracker, transfer, stop, upcoming);
}

/* The same, by the runs that were matched beforehand. */
static const struct transfer *follow_matched(struct tracker *tracker, struct matching *matching,
					     const struct transfer *transfer, const struct transfer *stop,
					     struct upcoming_transfers upcoming)
{
	for (const struct matched_run *run; (run = matching_next_run(matching, transfer, stop));) {
		transfer = follow_until(tracker, transfer, run->first, upcoming);
		if (transfer < run->first)
			return transfer;
		if (tracker->state == TRACKER_RUNNING && !tracker->has_met_guest)
			transfer = matching_apply(matching, run, &tracker->stack);
	}
	return follow_until(tracker, transfer, stop, upcoming);
}

size_t follow_transfers(struct tracker *tracker, const struct transfer *transfers, size_t count, bool are_all,
			struct matching *matching)
{
	const struct transfer *transfer = transfers, *end = transfers + count;
	timeline_switch(tracker->stack.timeline, tracker->thread);
	for (;;) {
		const struct transfer *at_rename = end;
		if (unlikely(tracker->next_rename != UINT64_MAX))
			at_rename = transfer + count_while(i, (size_t)(end - transfer),
							   transfer[i].time < tracker->next_rename);
		struct upcoming_transfers upcoming = {NULL, end, are_all, transfers};
		transfer = matching ? follow_matched(tracker, matching, transfer, at_rename, upcoming)
				    : follow_with_code(tracker, transfer, at_rename, upcoming);
		if (transfer < at_rename || transfer == end)
			break;
		take_rename(tracker);
	}
	code_queue_advance(&tracker->code, (size_t)(transfer - transfers));
	return (size_t)(transfer - transfers);
}
