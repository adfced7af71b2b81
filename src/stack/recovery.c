/* The lookahead gives a chain of callers: level 0 is the function that the trace resumes in, and level n is
 * the one that the nth return goes to. The outermost level that is also on the old stack anchors the chain.
 * From there inwards, old frames are kept for as long as their return addresses match the chain's, and the
 * rest are new. */
#include "stack/recovery.h"

/* Deep recursion would make the search quadratic. */
enum { MOST_ANCHORS_TRIED = 1024 };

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
		if (callee->function != function_at(lookahead, transfer, fit.level - 1))
			break;
		fit.index++;
		fit.level--;
	}
	return fit;
}

static size_t change_of_depth(const struct frames *frames, struct fit fit)
{
	size_t depth = fit.index + 1 + fit.level;
	return MAX(depth, frames->count) - MIN(depth, frames->count);
}

/* Little is lost in most gaps, so among equals the depth that changes least wins. */
static void keep_better(const struct frames *frames, struct fit *best, struct fit fit)
{
	if (!best->is_found || fit.confirmations > best->confirmations ||
	    (fit.confirmations == best->confirmations &&
	     change_of_depth(frames, fit) < change_of_depth(frames, *best)))
		*best = fit;
}

/* Whether the frame could be the outermost level. Its function may have changed since, by a jump. */
static bool is_anchor(const struct tracker *tracker, const struct frames *frames,
		      const struct transfer *transfer, size_t index)
{
	const struct lookahead *lookahead = &tracker->tracking->lookahead;
	return frames->at[index].function == function_at(lookahead, transfer, lookahead->returns.count) ||
	       (lookahead->returns.count && index + 1 < frames->count &&
		returns_to(&frames->at[index + 1], vector_last(&lookahead->returns).address, tracker->slack));
}

static struct fit find_fit(const struct tracker *tracker, const struct frames *frames,
			   const struct transfer *transfer)
{
	const struct lookahead *lookahead = &tracker->tracking->lookahead;
	size_t outermost = lookahead->returns.count, tried = 0;
	struct fit best = {0};
	for (size_t index = frames->count; index-- && tried < MOST_ANCHORS_TRIED;) {
		if (is_anchor(tracker, frames, transfer, index)) {
			keep_better(frames, &best,
				    follow_inwards(tracker, frames, transfer, index, outermost));
			tried++;
		}
	}
	/* The returns may also go further out than the old stack was known. */
	for (size_t level = outermost; level-- && frames->count && !best.is_found;)
		if (frames->at[0].function == function_at(lookahead, transfer, level))
			best = follow_inwards(tracker, frames, transfer, 0, level);
	return best;
}

bool recovery_plan(struct tracker *tracker, const struct transfer *transfer,
		   struct upcoming_transfers upcoming, struct recovery *plan)
{
	struct lookahead *lookahead = &tracker->tracking->lookahead;
	lookahead_start(lookahead, upcoming, tracker->thread->recording);
	while (lookahead_find_return(lookahead))
		continue;
	if (lookahead->wants_more)
		return false;

	const struct frames *frames = &tracker->stack.frames;
	struct fit fit = find_fit(tracker, frames, transfer);
	for (size_t i = 0; frames->is_unanchored && i < tracker->hypotheses.count; i++) {
		const struct frames *older = &tracker->hypotheses.at[i];
		struct fit other = find_fit(tracker, older, transfer);
		if (other.is_found &&
		    (!fit.is_found || !older->is_unanchored || other.confirmations > fit.confirmations)) {
			frames = older;
			fit = other;
		}
	}
	*plan = fit.is_found ? (struct recovery){frames, fit.index + 1, fit.level}
			     : (struct recovery){NULL, 0, lookahead->returns.count + 1};
	return true;
}

void recovery_push_frames(struct tracker *tracker, const struct transfer *transfer, size_t count)
{
	const struct lookahead *lookahead = &tracker->tracking->lookahead;
	for (size_t level = count; level--;) {
		uint64_t return_address =
			level < lookahead->returns.count ? lookahead->returns.at[level].address : 0;
		struct frame caller = {return_address, function_at(lookahead, transfer, level),
				       FRAME_IS_INFERRED, 0};
		bool is_called = !level && transfer->flags & TO_FUNCTION_START;
		call_stack_push(&tracker->stack, level ? caller : frame_for(transfer, return_address, 0),
				is_called ? 0 : EVENT_IS_NO_CALL);
	}
}

/* The innermost frame by which the kernel was entered, if the transfer is still within it; else NULL. */
static struct frame *kernel_entry(const struct call_stack *stack, const struct transfer *transfer)
{
	for (size_t index = stack->frames.count; index-- && is_kernel_address(transfer->address);)
		if (stack->frames.at[index].flags & FRAME_ENTERED_KERNEL)
			return &stack->frames.at[index];
	return NULL;
}

void recovery_apply(struct tracker *tracker, const struct transfer *transfer, struct recovery plan,
		    bool keeps_stack)
{
	struct call_stack *stack = &tracker->stack;
	const struct frame *entry = plan.frames ? NULL : kernel_entry(stack, transfer);
	if (entry) { /* kernel code never pops the frames of what it interrupted */
		call_stack_unwind(stack, (size_t)(entry - stack->frames.at) + 1, false);
	} else if (plan.frames == &stack->frames) {
		call_stack_unwind(stack, plan.kept, false);
	} else if (plan.frames) {
		call_stack_switch(stack, plan.frames, plan.kept, false);
	} else if (!keeps_stack) {
		hypotheses_add(&tracker->hypotheses, &stack->frames);
		call_stack_switch(stack, &(struct frames){.is_unanchored = true}, 0, false);
	}
	recovery_push_frames(tracker, transfer, plan.return_count);
}
