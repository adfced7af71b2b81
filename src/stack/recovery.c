/* The lookahead gives a chain of callers: level 0 is the function that the trace resumes in, and level n is
 * the one that the nth return goes to. The outermost level that is also on the old stack anchors the chain.
 * From there inwards, old frames are kept for as long as their return addresses match the chain's, and the
 * rest are new. */
#include "stack/recovery.h"

#include "stack/fibers.h"
#include "symbols/program.h"

/* Deep recursion would make the search quadratic. */
enum { MOST_ANCHORS_TRIED = 1024, LONGEST_SPLICE = 32 };

struct fit {
	size_t index, level; /* the frame at `index` is this level of the chain */
	size_t confirmations;
	bool is_found;
};

static function_id function_at(const struct lookahead *lookahead, const struct transfer *transfer,
			       size_t level)
{
	return level ? lookahead->returns.at[level - 1].function : transfer->function;
}

/* An interrupt that struck in a thunk returns there, and so does not tell which function had jumped to it. */
static bool resumes_in_thunk(const struct tracker *tracker, size_t level)
{
	const struct tracking *tracking = tracker->tracking;
	const struct future_return *arrival = level ? &tracking->lookahead.returns.at[level - 1] : NULL;
	return arrival && arrival->is_kernel_exit &&
	       function_get(tracking->functions, arrival->function)->traits & FUNCTION_IS_STUB;
}

static struct fit follow_inwards(const struct tracker *tracker, const struct frames *frames,
				 const struct transfer *transfer, size_t index, size_t level)
{
	const struct lookahead *lookahead = &tracker->tracking->lookahead;
	struct fit fit = {index, level, 0, true};
	while (fit.level && fit.index + 1 < frames->count) {
		const struct frame *callee = &frames->at[fit.index + 1];
		if (!returns_to(callee, lookahead->returns.at[fit.level - 1].address, tracker->slack))
			break;
		fit.confirmations++;
		if (fit.index + 2 < frames->count && is_system_call_slice(callee, callee + 1)) {
			callee++;
			fit.index++;
		}
		if (callee->function != function_at(lookahead, transfer, fit.level - 1) &&
		    !resumes_in_thunk(tracker, fit.level - 1))
			break;
		fit.index++;
		fit.level--;
	}
	return fit;
}

static size_t distance_from(size_t likeliest_depth, struct fit fit)
{
	size_t depth = fit.index + 1 + fit.level;
	return MAX(depth, likeliest_depth) - MIN(depth, likeliest_depth);
}

static void keep_better(size_t likeliest_depth, struct fit *best, struct fit fit)
{
	if (!best->is_found || fit.confirmations > best->confirmations ||
	    (fit.confirmations == best->confirmations &&
	     distance_from(likeliest_depth, fit) < distance_from(likeliest_depth, *best)))
		*best = fit;
}

/* Whether the frame could be that level of the chain. Its function may have changed since, by a jump. */
static bool is_anchor(const struct tracker *tracker, const struct frames *frames,
		      const struct transfer *transfer, size_t index, size_t level)
{
	const struct lookahead *lookahead = &tracker->tracking->lookahead;
	return frames->at[index].function == function_at(lookahead, transfer, level) ||
	       (level && index + 1 < frames->count &&
		returns_to(&frames->at[index + 1], lookahead->returns.at[level - 1].address, tracker->slack));
}

/* A signal handler returns to code that never called it, and the old stack may lack its outer frames. */
static bool may_return_anywhere(const struct frames *frames, size_t index)
{
	return &frames->at[index] == outermost_known(frames) || frames->at[index].flags & FRAME_IS_HANDLER;
}

static struct fit find_fit(const struct tracker *tracker, const struct frames *frames,
			   const struct transfer *transfer)
{
	size_t outermost = tracker->tracking->lookahead.returns.count, tried = 0;
	/* Little is lost in most gaps. But a longjmp goes far, and a frame too many would stay for good. */
	size_t likeliest_depth = transfer->kind == TRANSFER_JUMP ? 0 : frames->count;
	struct fit best = {0};
	for (size_t index = frames->count; index-- && tried < MOST_ANCHORS_TRIED;) {
		if (is_anchor(tracker, frames, transfer, index, outermost)) {
			keep_better(likeliest_depth, &best,
				    follow_inwards(tracker, frames, transfer, index, outermost));
			tried++;
		}
	}
	for (size_t index = frames->count; index-- && !best.is_found && tried < MOST_ANCHORS_TRIED;) {
		if (!may_return_anywhere(frames, index))
			continue;
		tried++;
		for (size_t level = outermost; level-- && !best.is_found;)
			if (is_anchor(tracker, frames, transfer, index, level))
				best = follow_inwards(tracker, frames, transfer, index, level);
	}
	return best;
}

static void keep_plan(struct recovery *plan, const struct frames *frames, struct fit fit, size_t suspended)
{
	*plan = (struct recovery){frames, fit.index + 1, fit.level, fit.confirmations, suspended};
}

/* The thread is on its own stack, on one that it had before earlier gaps, or on another fiber's. */
static struct recovery fit_any_stack(const struct tracker *tracker, const struct transfer *transfer,
				     bool may_switch)
{
	const struct frames *own = &tracker->stack.frames;
	const struct suspended_stacks *suspended = tracker_suspended_stacks(tracker);
	struct recovery plan = {.return_count = tracker->tracking->lookahead.returns.count + 1};
	struct fit fit = find_fit(tracker, own, transfer);
	if (fit.is_found)
		keep_plan(&plan, own, fit, NOT_SUSPENDED);
	for (size_t i = 0; own->is_unanchored && i < tracker->hypotheses.count; i++) {
		const struct frames *older = &tracker->hypotheses.at[i];
		fit = find_fit(tracker, older, transfer);
		if (fit.is_found &&
		    (!plan.frames || !older->is_unanchored || fit.confirmations > plan.confirmations))
			keep_plan(&plan, older, fit, NOT_SUSPENDED);
	}
	function_id outermost = function_at(&tracker->tracking->lookahead, transfer,
					    tracker->tracking->lookahead.returns.count);
	for (size_t i = 0; may_switch && i < suspended->stacks.count; i++) {
		const struct suspended_stack *fiber = &suspended->stacks.at[i];
		if (fiber->functions & function_bit(outermost) &&
		    (fit = find_fit(tracker, &fiber->frames, transfer)).is_found &&
		    (!plan.frames || fit.confirmations > plan.confirmations))
			keep_plan(&plan, &fiber->frames, fit, i);
	}
	return plan;
}

/* Joins a later run of returns to the chain, at the innermost level from `least` on that the run passes
 * through. Of several passes the last counts, since recursion cannot be told from calls that were lost. */
static bool splice(struct lookahead *chain, const struct transfer *transfer, size_t least,
		   const struct future_returns *later, function_id start)
{
	for (size_t level = least; level <= MIN(chain->returns.count, least + LONGEST_SPLICE); level++) {
		for (size_t at = later->count + 1; at--;) {
			if ((at ? later->at[at - 1].function : start) != function_at(chain, transfer, level))
				continue;
			chain->returns.count = level;
			vector_append(&chain->returns, later->at + at, later->count - at);
			return true;
		}
	}
	return false;
}

/* Whether all that is known of the chain lies in the kernel. */
static bool stays_in_kernel(const struct lookahead *chain, const struct transfer *transfer)
{
	return is_kernel_address(chain->returns.count ? vector_last(&chain->returns).address
						      : transfer->address);
}

/* The chain's outermost function was called in the gap, and runs on past the next one. Its callers show when
 * it returns at last, so the returns after later gaps are joined to the chain until that fits. Once
 * the kernel is left, the same function in it belongs to another entry, and tells nothing. */
static bool fit_by_later_returns(struct tracker *tracker, const struct transfer *transfer,
				 struct recovery *plan)
{
	struct tracking *tracking = tracker->tracking;
	struct lookahead *chain = &tracking->lookahead, *later = &tracking->far_lookahead;
	size_t least = chain->returns.count;
	lookahead_start(later, chain->upcoming, chain->recording);
	later->is_at_dead_end = chain->is_at_dead_end;
	later->has_left_kernel = chain->has_left_kernel;
	for (function_id start; !(later->has_left_kernel && stays_in_kernel(chain, transfer)) &&
				lookahead_skip_break(later, &start);) {
		if (later->has_left_kernel && stays_in_kernel(chain, transfer))
			break;
		while (lookahead_find_return(later))
			continue;
		if (later->wants_more)
			return false;
		if (!splice(chain, transfer, least, &later->returns, start))
			continue;
		struct recovery other = fit_any_stack(tracker, transfer, false);
		if (other.frames && !other.frames->is_unanchored) {
			*plan = other;
			return true;
		}
	}
	chain->returns.count = least;
	return true;
}

bool recovery_plan(struct tracker *tracker, const struct transfer *transfer,
		   struct upcoming_transfers upcoming, struct recovery *plan)
{
	/* Tracing pauses at each context switch, and nothing changes in user space meanwhile. */
	bool is_switch = tracker->state == TRACKER_PAUSED && is_kernel_address(transfer->address);
	if (!(is_switch ? lookahead_find_kernel_returns : lookahead_find_all_returns)(
		    &tracker->tracking->lookahead, upcoming, tracker->thread->recording))
		return false;
	/* The kernel's frames stay when it leaves as expected, though that is not to their return address
	 * after sigreturn or a restarted system call. */
	struct future_returns *returns = &tracker->tracking->lookahead.returns;
	if (is_switch && returns->count &&
	    expects_kernel_exit(&tracker->stack.frames, vector_last(returns).address,
				tracker->thread->recording))
		returns->count--;
	bool follows_gap = transfer->kind == TRANSFER_RESUME || transfer->kind == TRANSFER_SYNC;
	*plan = fit_any_stack(tracker, transfer, follows_gap);
	bool may_bridge = !tracker->stack.frames.is_unanchored &&
			  !(call_stack_top(&tracker->stack)->flags & FRAME_LOADED_STACK && !follows_gap);
	return plan->frames || !may_bridge || fit_by_later_returns(tracker, transfer, plan);
}

void recovery_push_frames(struct tracker *tracker, const struct transfer *transfer, size_t count)
{
	const struct lookahead *lookahead = &tracker->tracking->lookahead;
	for (size_t level = count; level--;) {
		struct future_return end = level < lookahead->returns.count ? lookahead->returns.at[level]
									    : (struct future_return){0};
		unsigned flags = end.is_kernel_exit ? FRAME_ENTERED_KERNEL : 0;
		struct frame caller = {end.address, function_at(lookahead, transfer, level),
				       (uint16_t)(flags | FRAME_IS_INFERRED)};
		bool is_called = !level && transfer->flags & TO_FUNCTION_START;
		call_stack_push(&tracker->stack, level ? caller : frame_for(transfer, end.address, flags),
				is_called ? 0 : EVENT_IS_NO_CALL);
	}
}

/* Whether the stack goes out to where the kernel is entered, or beyond. */
static bool reaches_user_space(const struct tracker *tracker)
{
	const struct frames *frames = &tracker->stack.frames;
	if (count_user_frames(frames) < frames->count)
		return true;
	const struct program *program = frames->count ? tracker_program(tracker, &vector_last(frames)) : NULL;
	return program && !is_kernel_code(program->kind);
}

/* The kernel never pops the frames of what it interrupted, so those stay under a chain that fits nowhere. */
static void restart_in_kernel(struct tracker *tracker, const struct transfer *transfer, size_t count)
{
	struct call_stack *stack = &tracker->stack;
	struct frames *frames = &stack->frames;
	size_t entry = count_user_frames(frames);
	if (tracker->tracking->lookahead.has_left_kernel) { /* so the chain is whole */
		call_stack_unwind(stack, entry, false);
	} else {
		size_t kept = MIN(entry + 1, frames->count);
		kept += kept < frames->count && is_system_call_slice(&frames->at[entry], &frames->at[kept]);
		hypotheses_add(&tracker->hypotheses, frames);
		call_stack_unwind(stack, kept, false);
		if (call_stack_top(stack)->function != FUNCTION_TRUNCATED)
			call_stack_push(stack, (struct frame){.function = FUNCTION_TRUNCATED},
					EVENT_IS_NO_CALL);
		frames->is_unanchored = true;
	}
	recovery_push_frames(tracker, transfer, count);
	frames->at[entry].flags |= FRAME_ENTERED_KERNEL;
}

/* Where there are fibers, the old stack may well have been suspended in the gap. */
static void start_unanchored(struct tracker *tracker)
{
	struct call_stack *stack = &tracker->stack;
	hypotheses_add(&tracker->hypotheses, &stack->frames);
	if (tracker_suspended_stacks(tracker)->stacks.count)
		fibers_switch_to_new(tracker);
	call_stack_switch(stack, &(struct frames){.is_unanchored = true}, 0, false);
	call_stack_push(stack, (struct frame){.function = FUNCTION_TRUNCATED}, EVENT_IS_NO_CALL);
}

/* A function that fibers are seen to start in has no callers to be missed. */
static void anchor_if_fiber(struct tracker *tracker)
{
	const struct frames *frames = &tracker->stack.frames;
	const struct frame *outermost = outermost_known(frames);
	struct frames *known = &tracker->tracking->spare_frames;
	if (outermost == frames->at || !map_get(&tracker->tracking->fiber_entries, outermost->function, 0))
		return;
	known->count = 0;
	known->is_initial = known->is_unanchored = false;
	vector_append(known, outermost, frames->count - 1);
	call_stack_switch(&tracker->stack, known, known->count, false);
}

void recovery_apply(struct tracker *tracker, const struct transfer *transfer, struct recovery plan,
		    bool keeps_stack)
{
	struct call_stack *stack = &tracker->stack;
	if (!plan.frames && stays_in_kernel(&tracker->tracking->lookahead, transfer) &&
	    reaches_user_space(tracker)) {
		restart_in_kernel(tracker, transfer, plan.return_count);
		return;
	}
	if (plan.frames == &stack->frames) {
		call_stack_unwind(stack, plan.kept, false);
	} else if (plan.frames && plan.suspended != NOT_SUSPENDED) {
		fibers_switch(tracker, plan.suspended, plan.kept, false);
		call_stack_top(stack)->flags &= (uint16_t)~FRAME_LOADED_STACK;
	} else if (plan.frames) {
		call_stack_restore(stack, plan.frames, plan.kept, false);
	} else if (!keeps_stack) {
		start_unanchored(tracker);
	}
	recovery_push_frames(tracker, transfer, plan.return_count);
	anchor_if_fiber(tracker);
}
