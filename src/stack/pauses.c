#include "stack/pauses.h"

#include "base/text.h"
#include "stack/kernel.h"
#include "stack/landing.h"
#include "stack/recovery.h"
#include "stack/starts.h"

void pauses_show_off_cpu(struct tracker *tracker, uint64_t until)
{
	struct call_stack *stack = &tracker->stack;
	const struct thread *thread = tracker->thread;
	for (; tracker->off_cpu_shown < thread->off_cpu.count; tracker->off_cpu_shown++) {
		const struct wait *off_cpu = &thread->off_cpu.at[tracker->off_cpu_shown];
		if (off_cpu->start >= until)
			return;
		if (off_cpu->end <= stack->now || !stack->depth)
			continue;
		stack->now = MAX(stack->now, off_cpu->start);
		call_stack_enter(stack, FUNCTION_OFF_CPU, (unsigned)off_cpu->state << EVENT_CAUSE_SHIFT);
		stack->now = MIN(off_cpu->end, until);
		call_stack_leave(stack, FUNCTION_OFF_CPU, 0);
	}
}

static void begin_wait(struct tracker *tracker, enum tracker_state state, function_id slice, unsigned cause)
{
	tracker->state = state;
	tracker->wait = slice;
	tracker->wait_cause = cause;
	if (slice)
		call_stack_enter(&tracker->stack, slice,
				 slice == FUNCTION_GAP ? cause << EVENT_CAUSE_SHIFT : 0);
}

static void close_wait(struct tracker *tracker)
{
	if (tracker->wait)
		call_stack_leave(&tracker->stack, tracker->wait, 0);
	tracker->wait = FUNCTION_NONE;
}

void pauses_end_wait(struct tracker *tracker, const struct transfer *transfer)
{
	starts_copy_to_children(tracker, transfer->time);
	pauses_show_off_cpu(tracker, transfer->time);
	tracker_advance(tracker, transfer);
	close_wait(tracker);
	tracker->state = TRACKER_RUNNING;
}

void pauses_take_pause(struct tracker *tracker, const struct transfer *transfer)
{
	static const function_id slices[] = {
		[PAUSE_SYSCALL] = FUNCTION_SYSCALL,    [PAUSE_INTERRUPT] = FUNCTION_INTERRUPT,
		[PAUSE_UNTRACED_CODE] = FUNCTION_NONE, [PAUSE_GUEST] = FUNCTION_GUEST,
		[PAUSE_USER_SPACE] = FUNCTION_NONE,
	};
	tracker_advance(tracker, transfer);
	tracker->resume_address = transfer->address;
	if (transfer->function)
		tracker->tracking->stats->gaps[GAP_MISSING_CODE] += tracker_counts(tracker, transfer);
	/* Where only the kernel is traced, a return to user space ends all its frames. */
	if (transfer->detail == PAUSE_USER_SPACE)
		call_stack_unwind(&tracker->stack, 0, false);
	begin_wait(tracker, TRACKER_PAUSED, slices[transfer->detail], transfer->detail);
}

void pauses_take_gap(struct tracker *tracker, const struct transfer *transfer)
{
	bool is_lost = tracker->state == TRACKER_LOST;
	if (is_lost && transfer->detail != GAP_OVERFLOW && transfer->detail != GAP_LOST)
		return;
	tracker->tracking->stats->gaps[transfer->detail] += tracker_counts(tracker, transfer);
	pauses_end_wait(tracker, transfer);
	tracker->resume_address = 0;
	begin_wait(tracker, TRACKER_LOST, FUNCTION_GAP, transfer->detail);
}

static bool is_in_user_space(const struct tracker *tracker)
{
	return tracker->state == TRACKER_PAUSED && tracker->wait_cause == PAUSE_USER_SPACE;
}

/* Where only the kernel is traced, the trace begins anew at each entry. */
static bool enters_kernel(const struct tracker *tracker, const struct transfer *transfer)
{
	const char *symbol = function_get(tracker->tracking->functions, transfer->function)->symbol;
	return is_kernel_address(transfer->address) &&
	       (is_in_user_space(tracker) || (symbol && starts_with(symbol, "entry_SYS")));
}

static bool begin(struct tracker *tracker, const struct transfer *transfer,
		  struct upcoming_transfers upcoming)
{
	bool is_outermost = transfer->flags & TO_PROGRAM_ENTRY || transfer->detail == RESUME_IN_SAME_FRAME ||
			    is_in_user_space(tracker);
	function_id system_call = FUNCTION_NONE;
	if (!starts_prepare(tracker, transfer, upcoming) ||
	    (enters_kernel(tracker, transfer) &&
	     !kernel_find_system_call(tracker->tracking->functions, upcoming, &system_call)))
		return false;
	pauses_end_wait(tracker, transfer);
	if (system_call)
		starts_begin_system_call(tracker, transfer, system_call);
	else
		starts_begin(tracker, transfer, is_outermost);
	return true;
}

static void enter_handler(struct tracker *tracker, const struct transfer *transfer, uint64_t interrupted_at)
{
	call_stack_push(&tracker->stack, frame_for(transfer, interrupted_at, FRAME_IS_HANDLER), 0);
}

/* After sigreturn, control goes back to where the signal struck, or straight to the next handler. */
static bool return_from_signal(struct tracker *tracker, const struct transfer *transfer,
			       struct upcoming_transfers upcoming)
{
	struct call_stack *stack = &tracker->stack;
	uint64_t interrupted_at = call_stack_top(stack)->return_address;
	bool goes_back = is_resumption(interrupted_at, transfer->address, tracker->thread->recording);
	if (!goes_back && !(transfer->flags & TO_FUNCTION_START))
		return landing_resolve(tracker, transfer, upcoming, pauses_end_wait);
	pauses_end_wait(tracker, transfer);
	call_stack_unwind(stack, stack->frames.count - 1, false);
	if (!goes_back)
		enter_handler(tracker, transfer, interrupted_at);
	return true;
}

static bool recover(struct tracker *tracker, const struct transfer *transfer,
		    struct upcoming_transfers upcoming, bool keeps_stack)
{
	struct recovery plan;
	if (!recovery_plan(tracker, transfer, upcoming, &plan))
		return false;
	pauses_end_wait(tracker, transfer);
	recovery_apply(tracker, transfer, plan, keeps_stack);
	return true;
}

/* A thread that comes back from the kernel in the middle of another function has run unseen, on a CPU whose
 * trace was lost. */
static bool resume_after_unseen_run(struct tracker *tracker, const struct transfer *transfer,
				    struct upcoming_transfers upcoming)
{
	struct recovery plan;
	if (!recovery_plan(tracker, transfer, upcoming, &plan))
		return false;
	struct transfer gap = {.time = transfer->time, .kind = TRANSFER_GAP, .detail = GAP_LOST};
	pauses_take_gap(tracker, &gap);
	pauses_end_wait(tracker, transfer);
	recovery_apply(tracker, transfer, plan, false);
	return true;
}

/* Code outside an address filter, or the kernel with tracing off, calls or returns to what is traced. */
static bool resume_from_untraced_code(struct tracker *tracker, const struct transfer *transfer,
				      struct upcoming_transfers upcoming)
{
	struct call_stack *stack = &tracker->stack;
	bool returns = stack->frames.count > 1 &&
		       returns_to(call_stack_top(stack), transfer->address, tracker->slack);
	if (!returns && !(transfer->flags & TO_FUNCTION_START))
		return recover(tracker, transfer, upcoming, false);
	/* While tracing was off, the outermost frame may have been replaced by another. The function that
	 * this call returns to tells which. */
	struct lookahead *lookahead = &tracker->tracking->lookahead;
	lookahead_start(lookahead, upcoming, tracker->thread->recording);
	bool knows_caller = !returns && stack->frames.count == 1 && lookahead_find_return(lookahead);
	if (lookahead->wants_more)
		return false;
	pauses_end_wait(tracker, transfer);
	if (knows_caller && lookahead->returns.at->function != call_stack_top(stack)->function)
		call_stack_replace(stack, lookahead->returns.at->function,
				   EVENT_IS_NO_CALL | EVENT_IS_INFERRED);
	if (returns)
		call_stack_unwind(stack, stack->frames.count - 1, false);
	else
		call_stack_push(stack, frame_for(transfer, 0, 0), 0);
	return true;
}

bool pauses_resume_after_pause(struct tracker *tracker, const struct transfer *transfer,
			       struct upcoming_transfers upcoming)
{
	struct call_stack *stack = &tracker->stack;
	uint64_t expected = tracker->resume_address;
	if (call_stack_top(stack)->flags & FRAME_IS_RESTORER && stack->frames.count > 1 &&
	    tracker->wait_cause == PAUSE_SYSCALL)
		return return_from_signal(tracker, transfer, upcoming);

	if (is_resumption(expected, transfer->address, tracker->thread->recording)) {
		pauses_end_wait(tracker, transfer);
	} else if (transfer->flags & TO_PROGRAM_ENTRY) {
		suspended_stacks_free(tracker_suspended_stacks(tracker));
		return begin(tracker, transfer, upcoming);
	} else if (tracker->wait_cause == PAUSE_UNTRACED_CODE) {
		return resume_from_untraced_code(tracker, transfer, upcoming);
	} else if (transfer->flags & (TO_FUNCTION_START | TO_NO_BOUNDS)) {
		pauses_end_wait(tracker, transfer);
		enter_handler(tracker, transfer, expected);
	} else if (expected && tracker->state == TRACKER_PAUSED &&
		   call_stack_top(stack)->function != transfer->function) {
		return resume_after_unseen_run(tracker, transfer, upcoming);
	} else {
		return landing_resolve(tracker, transfer, upcoming, pauses_end_wait);
	}
	return true;
}

static void resume_in_same_frame(struct tracker *tracker, const struct transfer *transfer)
{
	pauses_end_wait(tracker, transfer);
	if (call_stack_top(&tracker->stack)->function != transfer->function)
		call_stack_replace(&tracker->stack, transfer->function, EVENT_IS_NO_CALL);
}

bool pauses_take_resume(struct tracker *tracker, const struct transfer *transfer,
			struct upcoming_transfers upcoming)
{
	/* If a missing program calls back into a known one, the frames below it are still there. */
	bool is_callback = tracker->state == TRACKER_LOST && tracker->wait_cause == GAP_MISSING_CODE &&
			   transfer->flags & TO_FUNCTION_START;
	if (!tracker->stack.frames.count ||
	    (tracker->state == TRACKER_LOST && transfer->flags & TO_PROGRAM_ENTRY))
		return begin(tracker, transfer, upcoming);
	if (transfer->detail == RESUME_IN_SAME_FRAME)
		resume_in_same_frame(tracker, transfer);
	else if (tracker->state == TRACKER_PAUSED)
		return pauses_resume_after_pause(tracker, transfer, upcoming);
	else if (tracker->state == TRACKER_LOST || transfer->kind == TRANSFER_RESUME)
		return recover(tracker, transfer, upcoming, is_callback);
	else
		tracker_advance(tracker, transfer);
	return true;
}

void pauses_extend_to_selection(struct tracker *tracker)
{
	const struct selection *selection = tracker->tracking->selection;
	const struct thread *thread = tracker->thread;
	if (!selection || selection->to == UINT64_MAX || !tracker->wait ||
	    tracker->stack.now >= selection->to)
		return;
	bool comes_back = thread->off_cpu.count && vector_last(&thread->off_cpu).end != UINT64_MAX &&
			  vector_last(&thread->off_cpu).end > selection->to;
	if (comes_back || thread->exited > selection->to) {
		pauses_show_off_cpu(tracker, selection->to);
		tracker->stack.now = selection->to;
	}
}

void pauses_end_thread(struct tracker *tracker)
{
	struct call_stack *stack = &tracker->stack;
	uint64_t exited = tracker->thread->exited;
	bool exits_in_this_wait = tracker->wait == FUNCTION_SYSCALL && exited > stack->now &&
				  tracker->off_cpu_shown == tracker->thread->off_cpu.count;
	if (exits_in_this_wait)
		stack->now = exited;
	close_wait(tracker);
	call_stack_unwind(stack, 0, false);
	tracker->state = TRACKER_NOT_STARTED;
	tracker->at_transaction.count = 0;
	hypotheses_free(&tracker->hypotheses);
	vector_free(&tracker->before_gap);
	usual_depths_free(&tracker->usual_depths);
}
