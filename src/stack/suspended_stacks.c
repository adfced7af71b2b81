#include "stack/suspended_stacks.h"

/* A fiber that ends looks like one that never wakes, so there have to be limits. */
enum { MOST_STACKS = 1024, MOST_FRAMES = 1 << 18, MOST_FIBERS = 1 << 16 };

static void free_stack(struct suspended_stack *stack)
{
	vector_free(&stack->frames);
	vector_free(&stack->inlined);
	vector_free(&stack->fibers);
}

/* Removes the stack too, if that was its last. */
static struct fiber_switch remove_fiber(struct suspended_stacks *suspended, size_t index)
{
	struct suspended_stack *stack = &suspended->stacks.at[index];
	struct fiber_switch fiber = stack->fibers.at[stack->woken++];
	size_t left = suspended_stack_fibers(stack);
	suspended->fiber_count--;
	if (!left) {
		suspended->frame_count -= stack->frames.count;
		free_stack(stack);
		memmove(stack, stack + 1, (--suspended->stacks.count - index) * sizeof *stack);
	} else if (stack->woken > left) {
		memmove(stack->fibers.at, stack->fibers.at + stack->woken, left * sizeof fiber);
		stack->fibers.count = left;
		stack->woken = 0;
	}
	return fiber;
}

static bool have_same_frames(const struct frames *a, const struct frames *b)
{
	if (a->count != b->count || a->is_initial != b->is_initial || a->is_unanchored != b->is_unanchored)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (a->at[i].return_address != b->at[i].return_address ||
		    a->at[i].function != b->at[i].function)
			return false;
	return true;
}

static struct suspended_stack *find_or_add(struct suspended_stacks *suspended, const struct call_stack *from,
					   size_t first)
{
	const struct frames *frames = &from->frames;
	struct frames part = {frames->at + first, frames->count - first, 0, frames->is_initial && !first,
			      frames->is_unanchored && !first};
	struct suspended_stack stack = {0};
	vector_each (frame, &part) {
		stack.hash = hash_pair(stack.hash, frame->return_address);
		stack.functions |= function_bit(frame->function);
	}
	vector_each (known, &suspended->stacks)
		if (known->hash == stack.hash && have_same_frames(&known->frames, &part))
			return known;

	frames_copy(&stack.frames, &part);
	vector_each (slice, &from->inlined)
		if (slice->frame_count > first)
			vector_push(&stack.inlined,
				    (struct inlined_slice){slice->function, slice->frame_count - first});
	vector_push(&suspended->stacks, stack);
	suspended->frame_count += part.count;
	return &vector_last(&suspended->stacks);
}

/* Fibers that have ended pile up on the stack that they ended with. */
static size_t most_crowded(const struct suspended_stacks *suspended)
{
	size_t most = 0;
	for (size_t i = 1; i < suspended->stacks.count; i++)
		if (suspended_stack_fibers(&suspended->stacks.at[i]) >
		    suspended_stack_fibers(&suspended->stacks.at[most]))
			most = i;
	return most;
}

void suspended_stacks_add(struct suspended_stacks *suspended, const struct call_stack *from, size_t first,
			  struct fiber_switch fiber, struct fiber_list *forgotten)
{
	struct suspended_stack *stack = find_or_add(suspended, from, first);
	vector_push(&stack->fibers, fiber);
	if (++suspended->fiber_count > MOST_FIBERS)
		vector_push(forgotten, remove_fiber(suspended, most_crowded(suspended)));
	while (suspended->stacks.count > MOST_STACKS || suspended->frame_count > MOST_FRAMES)
		vector_push(forgotten, remove_fiber(suspended, 0));
}

struct fiber_switch suspended_stacks_take(struct suspended_stacks *suspended, size_t index,
					  struct frames *frames, struct inlined_slices *inlined)
{
	const struct suspended_stack *stack = &suspended->stacks.at[index];
	frames_copy(frames, &stack->frames);
	inlined->count = 0;
	vector_append(inlined, stack->inlined.at, stack->inlined.count);
	return remove_fiber(suspended, index);
}

void suspended_stacks_free(struct suspended_stacks *suspended)
{
	vector_each (stack, &suspended->stacks)
		free_stack(stack);
	vector_free(&suspended->stacks);
	suspended->frame_count = suspended->fiber_count = 0;
}
