/* PT shows no stack pointer, so the frame that control lands in has to be worked out. An exception's is given
 * by the program's call-site tables. For all else, each frame that the target could belong to, on this stack
 * or a suspended one, is a candidate, and the returns that follow rule them out one by one. If several are
 * left, the likeliest wins and the result is marked as inferred. */
#include "stack/landing.h"

#include "recording/recording.h"
#include "stack/fibers.h"
#include "stack/recovery.h"
#include "stack/unwinding.h"

enum { MOST_CANDIDATES = 4096, GAPS_CROSSED = 2, RETURNS_CHECKED_AFTER_GAP = 4 };

/* Why a frame is a candidate, the likeliest last. */
enum reason {
	BY_TAIL_CALL,	       /* the innermost frame goes on, in another function */
	BY_THROWING_FUNCTION,  /* it is in the target's function, but has caught before and now throws itself
				*/
	BY_FUNCTION,	       /* it is in the target's function */
	BY_SUSPENDED_FUNCTION, /* likewise, and a fiber stopped in it or called setjmp() from it */
	BY_RETURN_ADDRESS,     /* its callee would return to the target */
	BY_SUSPENDED_RETURN,   /* likewise, and that callee switched stacks */
	BY_USED_SET_JUMP,      /* setjmp() returned to the target in it, and so has a longjmp() */
	BY_SET_JUMP, /* setjmp() returned to the target in it, and no longjmp() has yet. Under recursion, a
			frame that has caught one and throws again means an outer frame. */
};

struct candidate {
	const struct frames *frames;
	size_t index;
	size_t suspended; /* the stack's index among the suspended ones, if it is one */
	enum reason reason;
};

struct decision {
	enum { TO_CANDIDATE, TO_OUTER_FRAME, TO_NEW_STACK, TO_RECOVER } kind;
	struct candidate candidate;
	bool is_guess;
	struct recovery recovery;
};

static const struct mapping *mapping_at(const struct tracker *tracker, const struct transfer *transfer,
					uint64_t address)
{
	/* In decoded text, addresses cannot be trusted to the byte. */
	uint64_t time = trace_look_up_time(&tracker->thread->recording->trace, transfer->time);
	return tracker->slack ? NULL : thread_mapping(tracker->thread, time, address);
}

static bool catches_at_target(struct tracker *tracker, const struct transfer *transfer,
			      const struct mapping *mapping, const struct frame *callee)
{
	uint64_t call = callee->return_address - !(callee->flags & FRAME_IS_HANDLER);
	if (call - mapping->start >= mapping->end - mapping->start)
		return false;
	uint64_t pad = landing_pad_for(&tracker->tracking->pads, mapping->program,
				       mapping_program_address(mapping, call));
	return pad && pad == mapping_program_address(mapping, transfer->address);
}

static bool find_catching_frame(struct tracker *tracker, const struct transfer *transfer,
				const struct frames *frames, struct candidate *catcher)
{
	const struct mapping *mapping = mapping_at(tracker, transfer, transfer->address);
	if (!mapping || !mapping->program->with_landing_pads.count)
		return false;
	for (size_t index = frames->count; index-- > 1;) {
		if (catches_at_target(tracker, transfer, mapping, &frames->at[index])) {
			*catcher = (struct candidate){.frames = frames, .index = index - 1};
			return true;
		}
	}
	return false;
}

static void propose(struct tracker *tracker, struct candidate candidate)
{
	if (tracker->tracking->candidates.count < MOST_CANDIDATES)
		vector_push(&tracker->tracking->candidates, candidate);
}

static void propose_own_frames(struct tracker *tracker, const struct transfer *transfer,
			       const struct frames *frames)
{
	/* A return leaves the innermost frame, unless it takes its address from another stack. */
	bool skips_top = frames == &tracker->stack.frames && transfer->kind == TRANSFER_RETURN &&
			 !(vector_last(frames).flags & FRAME_LOADED_STACK);
	for (size_t index = frames->count - skips_top; index--;) {
		const struct frame *frame = &frames->at[index];
		struct candidate candidate = {.frames = frames, .index = index, .reason = BY_FUNCTION};
		if (index + 1 < frames->count && returns_to(frame + 1, transfer->address, tracker->slack))
			candidate.reason = BY_RETURN_ADDRESS;
		else if (frame->function == transfer->function &&
			 frame->set_jumps & set_jump_bit(transfer->address))
			candidate.reason = frame->flags & FRAME_HAS_CAUGHT ? BY_USED_SET_JUMP : BY_SET_JUMP;
		else if (frame->function != transfer->function)
			continue;
		else if (frame->flags & FRAME_HAS_CAUGHT && index + 2 >= frames->count)
			candidate.reason = BY_THROWING_FUNCTION;
		propose(tracker, candidate);
	}
}

static void propose_suspended_frame(struct tracker *tracker, const struct transfer *transfer,
				    size_t suspended)
{
	const struct frames *frames = &tracker_suspended_stacks(tracker)->stacks.at[suspended].frames;
	for (size_t index = frames->count; index--;) {
		const struct frame *frame = &frames->at[index];
		bool is_top = index + 1 == frames->count;
		if (!is_top && returns_to(frame + 1, transfer->address, tracker->slack) &&
		    (frame[1].flags & FRAME_LOADED_STACK || index + 2 == frames->count || tracker->slack)) {
			propose(tracker, (struct candidate){frames, index, suspended, BY_SUSPENDED_RETURN});
			return;
		}
		/* On AArch64, swapcontext() has a callee switch stacks, and later wakes at a place of its
		 * own. */
		bool has_switched = index + 2 == frames->count && frame[1].flags & FRAME_LOADED_STACK &&
				    transfer->kind == TRANSFER_JUMP;
		if (frame->function == transfer->function &&
		    (is_top || has_switched || frame->set_jumps & set_jump_bit(transfer->address))) {
			propose(tracker, (struct candidate){frames, index, suspended, BY_SUSPENDED_FUNCTION});
			return;
		}
	}
}

/* Once some frame waits for this very address, those that are merely in the right function are dropped. */
static void drop_weak_candidates(struct tracking *tracking)
{
	size_t strong = 0, kept = 0;
	vector_each (candidate, &tracking->candidates)
		strong += candidate->reason >= BY_RETURN_ADDRESS;
	vector_each (candidate, &tracking->candidates)
		if (!strong || candidate->reason > BY_FUNCTION)
			tracking->candidates.at[kept++] = *candidate;
	tracking->candidates.count = kept;
}

static void propose_all(struct tracker *tracker, const struct transfer *transfer, bool may_switch)
{
	const struct frames *frames = &tracker->stack.frames;
	const struct suspended_stacks *suspended = tracker_suspended_stacks(tracker);
	bool is_to_start = transfer->flags & TO_FUNCTION_START;
	tracker->tracking->candidates.count = 0;
	if (!is_to_start) {
		propose_own_frames(tracker, transfer, frames);
		for (size_t i = 0; frames->is_unanchored && i < tracker->hypotheses.count; i++)
			propose_own_frames(tracker, transfer, &tracker->hypotheses.at[i]);
	}
	for (size_t i = 0; i < suspended->stacks.count && !is_to_start; i++)
		if (transfer->flags & TO_NO_BOUNDS ||
		    suspended->stacks.at[i].functions & function_bit(transfer->function))
			propose_suspended_frame(tracker, transfer, i);
	if (is_to_start || (transfer->kind == TRANSFER_JUMP && !may_switch))
		propose(tracker, (struct candidate){.frames = frames,
						    .index = frames->count - 1,
						    .reason = BY_TAIL_CALL});
	drop_weak_candidates(tracker->tracking);
}

/* Removes the candidates that would not make the last return that the lookahead found. If that is all of
 * them, it removes none and returns false. */
static bool rule_out(struct tracker *tracker)
{
	struct tracking *tracking = tracker->tracking;
	size_t level = tracking->lookahead.returns.count - 1, kept = 0;
	uint64_t address = tracking->lookahead.returns.at[level].address;
	for (int accepts_unknown = 0; accepts_unknown <= 1 && !kept; accepts_unknown++) {
		vector_each (candidate, &tracking->candidates) {
			const struct frame *frame = level <= candidate->index
							    ? &candidate->frames->at[candidate->index - level]
							    : NULL;
			bool is_unknown = !frame || !frame->return_address || frame->flags & FRAME_IS_HANDLER;
			if (is_unknown ? accepts_unknown : returns_to(frame, address, tracker->slack))
				tracking->candidates.at[kept++] = *candidate;
		}
	}
	if (kept)
		tracking->candidates.count = kept;
	return kept;
}

static bool have_same_functions(const struct candidate *a, const struct candidate *b)
{
	if (a->index != b->index)
		return false;
	for (size_t i = 0; i <= a->index; i++)
		if (a->frames->at[i].function != b->frames->at[i].function)
			return false;
	return true;
}

static void choose_likeliest(const struct tracking *tracking, struct decision *decision)
{
	const struct candidate *best = tracking->candidates.at;
	vector_each (candidate, &tracking->candidates)
		if (candidate->reason > best->reason)
			best = candidate;
	*decision = (struct decision){.kind = TO_CANDIDATE, .candidate = *best};
	vector_each (candidate, &tracking->candidates)
		decision->is_guess |=
			candidate->reason != BY_TAIL_CALL && !have_same_functions(candidate, best);
}

/* Whether the jump is an exception's or a longjmp's, and not a fiber's. */
static bool is_unwinding(struct tracker *tracker, const struct transfer *transfer)
{
	const struct mapping *mapping = mapping_at(tracker, transfer, transfer->address);
	return mapping && is_landing_place(&tracker->tracking->pads, mapping->program,
					   mapping_program_address(mapping, transfer->address));
}

/* Whether the target is in a caller from before the trace began. */
static bool is_outer_frame(struct tracker *tracker, const struct transfer *transfer, bool may_switch)
{
	const struct frames *frames = &tracker->stack.frames;
	if (may_switch)
		return frames->is_initial && is_unwinding(tracker, transfer);
	if (transfer->kind == TRANSFER_EXIT)
		return frames->count == 1 || !count_user_frames(frames);
	return frames->count == 1 && transfer->kind == TRANSFER_RETURN;
}

static bool decide_by_lookahead(struct tracker *tracker, const struct transfer *transfer,
				struct upcoming_transfers upcoming, bool may_switch,
				struct decision *decision)
{
	if (!recovery_plan(tracker, transfer, upcoming, &decision->recovery))
		return false;
	bool is_tied = tracker->stack.frames.is_unanchored && decision->recovery.frames;
	decision->kind =
		may_switch && !is_tied && !is_unwinding(tracker, transfer) ? TO_NEW_STACK : TO_RECOVER;
	return true;
}

static bool decide_among_candidates(struct tracker *tracker, const struct transfer *transfer,
				    struct upcoming_transfers upcoming, bool may_switch,
				    struct decision *decision)
{
	struct tracking *tracking = tracker->tracking;
	struct lookahead *lookahead = &tracking->lookahead;
	/* A new fiber starts like a tail call, but does not return like one. */
	bool may_be_new = may_switch && transfer->flags & TO_FUNCTION_START, agrees = true;
	/* The right frame may have been entered in an overflow, so that even a sole candidate is wrong. */
	bool may_be_missing = !may_be_new && tracker->before_gap.count;
	size_t least_checked = may_be_missing ? RETURNS_CHECKED_AFTER_GAP : 0;
	lookahead_start(lookahead, upcoming, tracker->thread->recording);
	lookahead->gaps_to_cross = GAPS_CROSSED;
	if (may_be_new)
		agrees = lookahead_find_return(lookahead) &&
			 returns_to(call_stack_top(&tracker->stack), lookahead->returns.at[0].address,
				    tracker->slack);
	while (agrees && (tracking->candidates.count > 1 || lookahead->returns.count < least_checked) &&
	       lookahead_find_return(lookahead))
		agrees = rule_out(tracker);
	if (lookahead->wants_more)
		return false;
	if (!agrees && may_be_new) {
		decision->kind = TO_NEW_STACK;
		return true;
	}
	if (!agrees && may_be_missing && lookahead->gaps_to_cross == GAPS_CROSSED) {
		decision->kind = TO_RECOVER;
		if (!recovery_plan(tracker, transfer, upcoming, &decision->recovery))
			return false;
		if (decision->recovery.frames)
			return true;
	}
	choose_likeliest(tracking, decision);
	return true;
}

static bool decide(struct tracker *tracker, const struct transfer *transfer,
		   struct upcoming_transfers upcoming, struct decision *decision)
{
	struct tracking *tracking = tracker->tracking;
	const struct frames *frames = &tracker->stack.frames;
	*decision = (struct decision){.kind = TO_CANDIDATE};
	if (find_catching_frame(tracker, transfer, frames, &decision->candidate))
		return true;
	for (size_t i = 0; frames->is_unanchored && i < tracker->hypotheses.count; i++)
		if (find_catching_frame(tracker, transfer, &tracker->hypotheses.at[i], &decision->candidate))
			return true;

	bool may_switch = vector_last(frames).flags & FRAME_LOADED_STACK;
	size_t unwound_to = may_switch ? unwinding_last_frame(tracker) : SIZE_MAX;
	if (unwound_to != SIZE_MAX && frames->at[unwound_to].function == transfer->function) {
		decision->candidate = (struct candidate){.frames = frames, .index = unwound_to};
		return true;
	}
	propose_all(tracker, transfer, may_switch);
	if (!tracking->candidates.count) {
		decision->kind = TO_OUTER_FRAME;
		return (!frames->is_unanchored && is_outer_frame(tracker, transfer, may_switch)) ||
		       decide_by_lookahead(tracker, transfer, upcoming, may_switch, decision);
	}
	return decide_among_candidates(tracker, transfer, upcoming, may_switch, decision);
}

/* Frames that were called on a stack which their caller had just loaded are a fiber's, and may wake again. */
static void suspend_frames_on_other_stack(struct tracker *tracker, size_t kept)
{
	const struct frames *frames = &tracker->stack.frames;
	for (size_t first = kept + 1; first < frames->count; first++) {
		if (frames->at[first - 1].flags & FRAME_LOADED_STACK) {
			fibers_suspend(tracker, first);
			return;
		}
	}
}

static void go_to_candidate(struct tracker *tracker, const struct transfer *transfer,
			    const struct decision *decision)
{
	const struct candidate *chosen = &decision->candidate;
	struct call_stack *stack = &tracker->stack;
	if (chosen->frames == &stack->frames) {
		suspend_frames_on_other_stack(tracker, chosen->index + 1);
		call_stack_unwind(stack, chosen->index + 1, decision->is_guess);
	} else if (chosen->reason != BY_SUSPENDED_FUNCTION && chosen->reason != BY_SUSPENDED_RETURN) {
		call_stack_restore(stack, chosen->frames, chosen->index + 1, decision->is_guess);
	} else {
		fibers_switch(tracker, chosen->suspended, chosen->index + 1, decision->is_guess);
	}
	struct frame *top = call_stack_top(stack);
	/* A fiber's first function returns to the start of the one that ends the fiber. */
	bool has_returned = chosen->reason == BY_TAIL_CALL && transfer->kind == TRANSFER_RETURN &&
			    !(top->flags & FRAME_LOADED_STACK);
	top->flags &= (uint16_t)~FRAME_LOADED_STACK;
	top->flags |= chosen->reason == BY_SET_JUMP || chosen->reason == BY_FUNCTION ? FRAME_HAS_CAUGHT : 0;
	bool is_to_start = transfer->flags & TO_FUNCTION_START;
	if (top->function != transfer->function &&
	    (!(transfer->flags & TO_NO_BOUNDS) || top->flags & FRAME_IS_HIDDEN))
		(has_returned ? call_stack_replace : call_stack_jump)(
			stack, transfer->function, is_to_start ? EVENT_IS_TAIL_CALL : EVENT_IS_NO_CALL);
}

static void go_to_outer_frame(struct tracker *tracker, const struct transfer *transfer)
{
	struct tracking *tracking = tracker->tracking;
	struct call_stack *stack = &tracker->stack;
	if (tracking->is_prepass && stack->frames.is_initial) {
		struct outer_frames *outer =
			prepass_outer_frames(tracking->prepass, tracker->thread, tracker->start_count);
		bool is_return = transfer->kind != TRANSFER_JUMP && stack->frames.count == 1;
		vector_push(outer,
			    (struct future_return){is_return ? transfer->address : 0, transfer->function});
	}
	call_stack_unwind(stack, 0, false);
	call_stack_push(stack, frame_for(transfer, 0, 0), EVENT_IS_NO_CALL);
}

static void go_to_new_stack(struct tracker *tracker, const struct transfer *transfer)
{
	struct call_stack *stack = &tracker->stack;
	bool is_fresh = transfer->flags & TO_FUNCTION_START;
	fibers_switch_to_new(tracker);
	stack->frames.is_initial = false;
	stack->frames.is_unanchored &= !is_fresh;
	/* A fiber's first function returns to a trampoline that never called it, so it gets no caller. */
	if (is_fresh) {
		map_put(&tracker->tracking->fiber_entries, transfer->function, 0)->value = true;
		call_stack_push(stack, frame_for(transfer, 0, 0), 0);
	} else {
		recovery_push_frames(tracker, transfer, tracker->tracking->lookahead.returns.count + 1);
	}
}

bool landing_resolve(struct tracker *tracker, const struct transfer *transfer,
		     struct upcoming_transfers upcoming,
		     void (*advance)(struct tracker *, const struct transfer *))
{
	struct decision decision;
	if (!decide(tracker, transfer, upcoming, &decision))
		return false;
	advance(tracker, transfer);
	tracker->unwinder_steps = (struct unwinder_steps){0};
	switch (decision.kind) {
	case TO_CANDIDATE: go_to_candidate(tracker, transfer, &decision); break;
	case TO_OUTER_FRAME: go_to_outer_frame(tracker, transfer); break;
	case TO_NEW_STACK: go_to_new_stack(tracker, transfer); break;
	case TO_RECOVER: recovery_apply(tracker, transfer, decision.recovery, false); break;
	}
	return true;
}
