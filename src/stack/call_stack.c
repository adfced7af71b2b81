#include "stack/call_stack.h"

#include "recording/transfer.h"

/* Past this depth a call replaces the innermost frame, which bounds memory when calls never return. No real
 * stack is as deep. */
enum { MOST_FRAMES = 1 << 22 };

/* Room that is kept free, since the fast loop of follow.c never grows the vector. */
enum { SPARE_FRAMES = 64 };

void frames_copy(struct frames *to, const struct frames *from)
{
	to->count = 0;
	vector_append(to, from->at, from->count);
	to->is_initial = from->is_initial;
	to->is_unanchored = from->is_unanchored;
}

size_t count_user_frames(const struct frames *frames)
{
	size_t count = 0;
	while (count < frames->count && !(frames->at[count].flags & FRAME_ENTERED_KERNEL))
		count++;
	return count;
}

bool expects_kernel_exit(const struct frames *frames, uint64_t address, const struct recording *recording)
{
	size_t entry = count_user_frames(frames);
	if (!entry || entry == frames->count)
		return false;
	bool is_sigreturn = frames->at[entry - 1].flags & FRAME_IS_RESTORER;
	return is_resumption(frames->at[entry - is_sigreturn].return_address, address, recording);
}

size_t count_frames_before_interrupt(const struct frames *frames)
{
	for (size_t index = frames->count; index--;)
		if (frames->at[index].flags & FRAME_ENTERED_KERNEL)
			return is_kernel_address(frames->at[index].return_address) ? index : 0;
	return 0;
}

size_t count_slices(const struct frames *frames, const struct inlined_slices *inlined, size_t count)
{
	size_t slices = count_while(i, inlined->count, inlined->at[i].frame_count <= count);
	for (size_t i = 0; i < count; i++)
		slices += !(frames->at[i].flags & FRAME_IS_HIDDEN);
	return slices;
}

static void emit(struct call_stack *stack, enum event_kind kind, function_id function, unsigned flags)
{
	timeline_add(stack->timeline, (struct event){.time = stack->now,
						     .instructions = (uint32_t)stack->instructions,
						     .cycles = (uint32_t)stack->cycles,
						     .function = function,
						     .depth = event_depth(stack->depth),
						     .kind = (uint8_t)kind,
						     .flags = (uint8_t)flags});
	stack->instructions = stack->cycles = 0;
}

void call_stack_enter(struct call_stack *stack, function_id function, unsigned event_flags)
{
	emit(stack, EVENT_ENTER, function, event_flags);
	stack->depth++;
}

void call_stack_leave(struct call_stack *stack, function_id function, unsigned event_flags)
{
	stack->depth--;
	emit(stack, EVENT_LEAVE, function, event_flags);
}

void call_stack_flush_work(struct call_stack *stack)
{
	if (stack->instructions || stack->cycles)
		emit(stack, EVENT_WORK, FUNCTION_NONE, 0);
}

void call_stack_push(struct call_stack *stack, struct frame frame, unsigned event_flags)
{
	if (stack->frames.count == MOST_FRAMES)
		call_stack_unwind(stack, MOST_FRAMES - 1, true);
	vector_push(&stack->frames, frame);
	vector_reserve(&stack->frames, SPARE_FRAMES);
	if (!(frame.flags & FRAME_IS_HIDDEN))
		call_stack_enter(stack, frame.function,
				 event_flags | (frame.flags & FRAME_IS_INFERRED ? EVENT_IS_INFERRED : 0));
}

void call_stack_show_inlined(struct call_stack *stack, const function_id *wanted)
{
	size_t kept = stack->inlined.count;
	while (kept && stack->inlined.at[kept - 1].frame_count == stack->frames.count)
		kept--;
	for (; kept < stack->inlined.count && stack->inlined.at[kept].function == *wanted; wanted++)
		kept++;
	while (stack->inlined.count > kept)
		call_stack_leave(stack, stack->inlined.at[--stack->inlined.count].function, 0);
	for (; *wanted; wanted++) {
		call_stack_top(stack)->flags |= FRAME_HAS_INLINED;
		vector_push(&stack->inlined, (struct inlined_slice){*wanted, stack->frames.count});
		call_stack_enter(stack, *wanted, EVENT_IS_NO_CALL);
	}
}

static void pop(struct call_stack *stack, unsigned event_flags)
{
	while (stack->inlined.count && vector_last(&stack->inlined).frame_count == stack->frames.count)
		call_stack_leave(stack, stack->inlined.at[--stack->inlined.count].function,
				 event_flags & EVENT_IS_NO_RETURN);
	const struct frame *frame = &stack->frames.at[--stack->frames.count];
	if (!(frame->flags & FRAME_IS_HIDDEN))
		call_stack_leave(stack, frame->function, event_flags);
	if (frame->function == FUNCTION_TRUNCATED && stack->frames.count)
		stack->frames.is_unanchored = stack->frames.at->function == FUNCTION_TRUNCATED;
}

void call_stack_unwind(struct call_stack *stack, size_t count, bool is_guess)
{
	while (stack->frames.count > count) {
		bool becomes_inferred = is_guess && stack->frames.count == count + 1 &&
					!(call_stack_top(stack)->flags & FRAME_IS_INFERRED);
		pop(stack, becomes_inferred ? EVENT_IS_INFERRED : 0);
	}
}

static void replace_top(struct call_stack *stack, function_id function, unsigned leave_flags,
			unsigned enter_flags)
{
	struct frame frame = *call_stack_top(stack);
	if (frame.flags & FRAME_IS_HIDDEN)
		enter_flags = 0;
	pop(stack, leave_flags);
	frame.function = function;
	frame.flags &= (uint16_t) ~(FRAME_IS_HIDDEN | FRAME_IS_INFERRED | FRAME_WAS_LOWEST);
	call_stack_push(stack, frame, enter_flags);
}

void call_stack_jump(struct call_stack *stack, function_id function, unsigned event_flags)
{
	replace_top(stack, function, EVENT_IS_NO_RETURN, event_flags);
}

void call_stack_replace(struct call_stack *stack, function_id function, unsigned event_flags)
{
	replace_top(stack, function, 0, event_flags);
}

void call_stack_resume(struct call_stack *stack, const struct frames *frames,
		       const struct inlined_slices *inlined, size_t count, bool is_guess)
{
	for (size_t i = 0, next = 0; i < count; i++) {
		struct frame frame = frames->at[i];
		frame.flags |= is_guess ? FRAME_IS_INFERRED : 0;
		call_stack_push(stack, frame, EVENT_IS_NO_CALL);
		for (; next < inlined->count && inlined->at[next].frame_count == i + 1; next++) {
			vector_push(&stack->inlined, inlined->at[next]);
			call_stack_enter(stack, inlined->at[next].function, EVENT_IS_NO_CALL);
		}
	}
	stack->frames.is_initial = frames->is_initial;
	stack->frames.is_unanchored = frames->is_unanchored;
}

void call_stack_switch(struct call_stack *stack, const struct frames *other, size_t count, bool is_guess)
{
	call_stack_unwind(stack, 0, false);
	call_stack_resume(stack, other, &(struct inlined_slices){0}, count, is_guess);
}

void call_stack_restore(struct call_stack *stack, const struct frames *earlier, size_t count, bool is_guess)
{
	const struct frames *frames = &stack->frames;
	size_t same = count_while(i, MIN(frames->count, count),
				  frames->at[i].function == earlier->at[i].function &&
					  frames->at[i].return_address == earlier->at[i].return_address);
	call_stack_unwind(stack, same, false);
	stack->frames.is_initial = earlier->is_initial;
	stack->frames.is_unanchored = false;
	for (size_t i = 0; i < count; i++) {
		struct frame frame = earlier->at[i];
		frame.flags |= is_guess ? FRAME_IS_INFERRED : 0;
		if (i >= same)
			call_stack_push(stack, frame, EVENT_IS_NO_CALL);
		stack->frames.is_unanchored |= frame.function == FUNCTION_TRUNCATED;
	}
}
