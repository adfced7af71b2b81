#include "stack/evidence.h"

void evidence_start(struct evidence *evidence, struct future future, unsigned slack)
{
	if (future.end - future.next >= FARTHEST_LOOK_AHEAD)
		future = (struct future){future.next, future.next + FARTHEST_LOOK_AHEAD, true};
	evidence->future = future;
	evidence->slack = slack;
	evidence->clues.count = evidence->entered.count = 0;
	evidence->wants_more = evidence->loaded_stack = false;
	evidence->resume_address = 0;
}

void evidence_free(struct evidence *evidence)
{
	vector_free(&evidence->clues);
	vector_free(&evidence->entered);
}

enum step { GO_ON, FOUND_CLUE, DEAD_END };

static enum step pass_return(struct evidence *evidence, const struct transfer *transfer)
{
	struct frames *entered = &evidence->entered;
	if (evidence->loaded_stack)
		return DEAD_END;
	if (!entered->count) {
		vector_push(&evidence->clues, (struct clue){transfer->address, transfer->function});
		return FOUND_CLUE;
	}
	if (vector_last(entered).flags & FRAME_IS_HANDLER &&
	    !returns_to(&vector_last(entered), transfer->address, evidence->slack))
		return GO_ON;
	return returns_to(&entered->at[--entered->count], transfer->address, evidence->slack) ? GO_ON
											      : DEAD_END;
}

/* An exception or a longjmp that stays among the frames entered since says nothing, and does no harm. */
static enum step pass_jump(struct evidence *evidence, const struct transfer *transfer)
{
	struct frames *entered = &evidence->entered;
	bool is_plain =
		transfer->flags & BY_DIRECT_JUMP ||
		(!evidence->loaded_stack && (transfer->flags & TO_FUNCTION_START || !evidence->slack));
	if (is_plain) {
		if (entered->count)
			vector_last(entered).function = transfer->function;
		return GO_ON;
	}
	evidence->loaded_stack = false;
	for (size_t count = entered->count; count-- > 1;) {
		if (entered->at[count - 1].function == transfer->function) {
			entered->count = count;
			return GO_ON;
		}
	}
	return DEAD_END;
}

static enum step pass_resume(struct evidence *evidence, const struct transfer *transfer)
{
	struct frames *entered = &evidence->entered;
	struct frame paused = {.return_address = evidence->resume_address, .flags = FRAME_IS_HANDLER};
	if (is_resumption(paused.return_address, transfer->address, evidence->slack))
		return GO_ON;
	if (entered->count &&
	    is_resumption(vector_last(entered).return_address, transfer->address, evidence->slack)) {
		entered->count--;
		return GO_ON;
	}
	if (!(transfer->flags & TO_FUNCTION_START) || transfer->flags & TO_PROGRAM_ENTRY)
		return DEAD_END;
	paused.function = transfer->function;
	vector_push(entered, paused);
	return GO_ON;
}

static enum step pass_kernel_exit(struct evidence *evidence, const struct transfer *transfer)
{
	struct frames *entered = &evidence->entered;
	while (entered->count) {
		const struct frame *frame = &entered->at[--entered->count];
		if (frame->flags & FRAME_ENTERED_KERNEL) {
			evidence->resume_address = frame->return_address;
			evidence->loaded_stack = false;
			return pass_resume(evidence, transfer);
		}
	}
	return DEAD_END;
}

static enum step pass(struct evidence *evidence, const struct transfer *transfer)
{
	struct frame callee = {.return_address = transfer->address, .function = transfer->function};
	switch (transfer->kind) {
	case TRANSFER_ENTER: callee.flags = FRAME_ENTERED_KERNEL; FALLTHROUGH;
	case TRANSFER_CALL:
		vector_push(&evidence->entered, callee);
		evidence->loaded_stack = false;
		return GO_ON;
	case TRANSFER_RETURN: return pass_return(evidence, transfer);
	case TRANSFER_JUMP: return pass_jump(evidence, transfer);
	case TRANSFER_STACK_LOAD: evidence->loaded_stack = true; return GO_ON;
	case TRANSFER_PAUSE: evidence->resume_address = transfer->address; return GO_ON;
	case TRANSFER_RESUME: return pass_resume(evidence, transfer);
	case TRANSFER_EXIT: return pass_kernel_exit(evidence, transfer);
	case TRANSFER_MARK:
		return transfer->detail == MARK_TRANSACTION_BEGIN ||
				       transfer->detail == MARK_TRANSACTION_ABORT
			       ? DEAD_END
			       : GO_ON;
	case TRANSFER_GAP:
	case TRANSFER_HOLE: return DEAD_END;
	default: return GO_ON;
	}
}

bool evidence_find_clue(struct evidence *evidence)
{
	struct future *future = &evidence->future;
	while (future->next < future->end) {
		enum step step = pass(evidence, future->next++);
		if (step == FOUND_CLUE)
			return true;
		if (step == DEAD_END)
			*future = (struct future){future->next, future->next, true};
	}
	evidence->wants_more = !future->is_all;
	return false;
}
