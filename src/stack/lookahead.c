#include "stack/lookahead.h"

#include "stack/fibers.h"
#include "stack/guests.h"

void lookahead_start(struct lookahead *lookahead, struct upcoming_transfers upcoming,
		     const struct recording *recording)
{
	if (upcoming.end - upcoming.next >= FARTHEST_LOOK_AHEAD)
		upcoming = (struct upcoming_transfers){upcoming.next, upcoming.next + FARTHEST_LOOK_AHEAD,
						       true, upcoming.first};
	lookahead->upcoming = upcoming;
	lookahead->recording = recording;
	lookahead->slack = recording->return_slack;
	lookahead->returns.count = lookahead->entered.count = 0;
	lookahead->wants_more = lookahead->loaded_stack = false;
	lookahead->resume_address = 0;
	lookahead->is_at_dead_end = lookahead->has_left_kernel = false;
	lookahead->switched_at = 0;
	lookahead->gaps_to_cross = 0;
	lookahead->fill.count = lookahead->fill_passed = 0;
}

void lookahead_free(struct lookahead *lookahead)
{
	vector_free(&lookahead->returns);
	vector_free(&lookahead->entered);
	vector_free(&lookahead->before_gap);
	vector_free(&lookahead->fill);
}

enum step { GO_ON, FOUND_RETURN, DEAD_END };

static enum step pass_return(struct lookahead *lookahead, const struct transfer *transfer)
{
	struct frames *entered = &lookahead->entered;
	if (lookahead->loaded_stack)
		return DEAD_END;
	if (lookahead->switched_at && entered->count == lookahead->switched_at) {
		for (size_t index = entered->count; index--;) {
			if (returns_to(&entered->at[index], transfer->address, lookahead->slack)) {
				lookahead->switched_at = entered->count = index;
				break;
			}
		}
		return GO_ON;
	}
	if (!entered->count) {
		vector_push(&lookahead->returns,
			    (struct future_return){transfer->address, transfer->function});
		return FOUND_RETURN;
	}
	if (vector_last(entered).flags & FRAME_IS_HANDLER &&
	    !returns_to(&vector_last(entered), transfer->address, lookahead->slack))
		return GO_ON;
	return returns_to(&entered->at[--entered->count], transfer->address, lookahead->slack) ? GO_ON
											       : DEAD_END;
}

/* An exception or a longjmp that lands in a frame which the lookahead itself entered tells nothing of the
 * frames below, so the search goes on. */
static enum step pass_jump(struct lookahead *lookahead, const struct transfer *transfer)
{
	struct frames *entered = &lookahead->entered;
	bool is_plain =
		transfer->flags & BY_DIRECT_JUMP ||
		(!lookahead->loaded_stack && (transfer->flags & TO_FUNCTION_START || !lookahead->slack));
	if (is_plain) {
		if (entered->count)
			vector_last(entered).function = transfer->function;
		return GO_ON;
	}
	lookahead->loaded_stack = false;
	for (size_t count = entered->count; count-- > 1;) {
		if (entered->at[count - 1].function == transfer->function) {
			entered->count = count;
			return GO_ON;
		}
	}
	return DEAD_END;
}

/* Where only the kernel is traced, a return to user space ends all its frames. */
static enum step pass_pause(struct lookahead *lookahead, const struct transfer *transfer)
{
	lookahead->resume_address = transfer->address;
	lookahead->has_left_kernel |= transfer->detail == PAUSE_USER_SPACE;
	return transfer->detail == PAUSE_USER_SPACE ? DEAD_END : GO_ON;
}

static enum step pass_resume(struct lookahead *lookahead, const struct transfer *transfer)
{
	struct frames *entered = &lookahead->entered;
	struct frame paused = {.return_address = lookahead->resume_address, .flags = FRAME_IS_HANDLER};
	if (is_resumption(paused.return_address, transfer->address, lookahead->recording))
		return GO_ON;
	if (transfer->kind == TRANSFER_RESUME && is_kernel_address(transfer->address) && entered->count) {
		lookahead->switched_at = entered->count;
		return GO_ON;
	}
	if (entered->count &&
	    is_resumption(vector_last(entered).return_address, transfer->address, lookahead->recording)) {
		entered->count--;
		return GO_ON;
	}
	if (!(transfer->flags & TO_FUNCTION_START) || transfer->flags & TO_PROGRAM_ENTRY)
		return DEAD_END;
	paused.function = transfer->function;
	vector_push(entered, paused);
	return GO_ON;
}

static enum step pass_kernel_exit(struct lookahead *lookahead, const struct transfer *transfer)
{
	struct frames *entered = &lookahead->entered;
	lookahead->has_left_kernel |= !is_kernel_address(transfer->address);
	while (entered->count) {
		const struct frame *frame = &entered->at[--entered->count];
		if (frame->flags & FRAME_ENTERED_KERNEL) {
			lookahead->resume_address = frame->return_address;
			lookahead->loaded_stack = false;
			lookahead->switched_at =
				entered->count < lookahead->switched_at ? 0 : lookahead->switched_at;
			/* After a fault or a breakpoint, the kernel may go on elsewhere in the same frame. */
			bool is_same_frame = is_kernel_address(transfer->address) &&
					     !(transfer->flags & TO_FUNCTION_START);
			return is_same_frame ? GO_ON : pass_resume(lookahead, transfer);
		}
	}
	if (transfer->flags & (TO_FUNCTION_START | TO_PROGRAM_ENTRY))
		return DEAD_END;
	vector_push(&lookahead->returns, (struct future_return){transfer->address, transfer->function, true});
	return FOUND_RETURN;
}

static enum step pass_gap(struct lookahead *lookahead, const struct transfer *gap)
{
	struct upcoming_transfers *upcoming = &lookahead->upcoming;
	if (!lookahead->gaps_to_cross || gap->detail != GAP_OVERFLOW || !upcoming->first)
		return DEAD_END;
	if (!upcoming->is_all && upcoming->end - upcoming->next <= GAP_SEARCH_REACH) {
		upcoming->next = upcoming->end;
		return GO_ON;
	}
	while (upcoming->next < upcoming->end && (upcoming->next++)->kind != TRANSFER_RESUME)
		continue;
	lookahead->gaps_to_cross--;
	lookahead->fill_passed = 0;
	gap_fill_keep_context(&lookahead->before_gap, upcoming->first, gap);
	return gap_fill_find(&lookahead->fill, &lookahead->before_gap, NULL, *upcoming, lookahead->recording)
		       ? GO_ON
		       : DEAD_END;
}

static enum step pass_stack_load(struct lookahead *lookahead)
{
	struct functions *functions = &lookahead->recording->set->programs->functions;
	const struct frames *entered = &lookahead->entered;
	lookahead->loaded_stack = true;
	return entered->count && function_leaves_goroutine(functions, vector_last(entered).function)
		       ? DEAD_END
		       : GO_ON;
}

static enum step pass(struct lookahead *lookahead, const struct transfer *transfer)
{
	struct frame callee = {.return_address = transfer->address, .function = transfer->function};
	switch (transfer->kind) {
	case TRANSFER_ENTER: callee.flags = FRAME_ENTERED_KERNEL; FALLTHROUGH;
	case TRANSFER_CALL:
		vector_push(&lookahead->entered, callee);
		lookahead->loaded_stack = false;
		return GO_ON;
	case TRANSFER_RETURN: return pass_return(lookahead, transfer);
	case TRANSFER_JUMP: return pass_jump(lookahead, transfer);
	case TRANSFER_STACK_LOAD: return pass_stack_load(lookahead);
	case TRANSFER_PAUSE: return pass_pause(lookahead, transfer);
	case TRANSFER_RESUME: return pass_resume(lookahead, transfer);
	case TRANSFER_EXIT: return pass_kernel_exit(lookahead, transfer);
	case TRANSFER_MARK:
		return transfer->detail == MARK_TRANSACTION_BEGIN ||
				       transfer->detail == MARK_TRANSACTION_ABORT
			       ? DEAD_END
			       : GO_ON;
	case TRANSFER_GAP: return pass_gap(lookahead, transfer);
	case TRANSFER_HOLE: return DEAD_END;
	case TRANSFER_VM_ENTRY:
	case TRANSFER_GUEST_END: return guests_look_past(lookahead, transfer) ? GO_ON : DEAD_END;
	default: return GO_ON;
	}
}

bool lookahead_find_return(struct lookahead *lookahead)
{
	struct upcoming_transfers *upcoming = &lookahead->upcoming;
	while (!lookahead->is_at_dead_end && upcoming->next < upcoming->end) {
		bool is_in_gap = lookahead->fill_passed < lookahead->fill.count;
		const struct transfer *transfer =
			is_in_gap ? &lookahead->fill.at[lookahead->fill_passed++] : upcoming->next++;
		enum step step = pass(lookahead, transfer);
		if (step == FOUND_RETURN) {
			lookahead->last_return = transfer;
			return true;
		}
		lookahead->is_at_dead_end = step == DEAD_END;
	}
	lookahead->wants_more = !upcoming->is_all && !lookahead->is_at_dead_end;
	return false;
}

bool lookahead_skip_break(struct lookahead *lookahead, function_id *function)
{
	struct upcoming_transfers rest = lookahead->upcoming;
	if (!lookahead->is_at_dead_end)
		return false;
	if (rest.next[-1].kind == TRANSFER_GAP || rest.next[-1].kind == TRANSFER_HOLE)
		while (rest.next < rest.end && rest.next[-1].kind != TRANSFER_RESUME &&
		       rest.next[-1].kind != TRANSFER_SYNC)
			rest.next++;
	*function = rest.next[-1].function;
	lookahead_start(lookahead, rest, lookahead->recording);
	lookahead->has_left_kernel = !is_kernel_address(rest.next[-1].address);
	return true;
}

bool lookahead_find_all_returns(struct lookahead *lookahead, struct upcoming_transfers upcoming,
				const struct recording *recording)
{
	lookahead_start(lookahead, upcoming, recording);
	while (lookahead_find_return(lookahead))
		continue;
	return !lookahead->wants_more;
}

bool lookahead_find_kernel_returns(struct lookahead *lookahead, struct upcoming_transfers upcoming,
				   const struct recording *recording)
{
	lookahead_start(lookahead, upcoming, recording);
	while (lookahead_find_return(lookahead) &&
	       is_kernel_address(vector_last(&lookahead->returns).address))
		continue;
	return !lookahead->wants_more;
}
