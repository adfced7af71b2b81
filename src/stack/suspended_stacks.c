#include "stack/suspended_stacks.h"

/* A fiber that ends is never heard of again, so there has to be a limit. */
enum { MOST_STACKS = 1024, MOST_FRAMES = 1 << 18 };

static void remove_stack(struct suspended_stacks *suspended, size_t index)
{
	struct suspended_stack *stack = &suspended->stacks.at[index];
	suspended->frame_count -= stack->frames.count;
	vector_free(&stack->frames);
	memmove(stack, stack + 1, (--suspended->stacks.count - index) * sizeof *stack);
}

static bool are_alike(const struct frames *a, const struct frames *b)
{
	if (a->count != b->count || a->is_first != b->is_first || a->is_unanchored != b->is_unanchored)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (a->at[i].return_address != b->at[i].return_address ||
		    a->at[i].function != b->at[i].function)
			return false;
	return true;
}

void suspended_stacks_add(struct suspended_stacks *suspended, const struct frames *frames, size_t first)
{
	struct frames part = {frames->at + first, frames->count - first, 0, frames->is_first && !first,
			      frames->is_unanchored && !first};
	struct suspended_stack stack = {.copies = 1};
	vector_each (frame, &part) {
		stack.hash = hash_pair(stack.hash, frame->return_address);
		stack.functions |= function_bit(frame->function);
	}
	vector_each (known, &suspended->stacks) {
		if (known->hash == stack.hash && are_alike(&known->frames, &part)) {
			known->copies++;
			return;
		}
	}
	frames_copy(&stack.frames, &part);
	vector_push(&suspended->stacks, stack);
	suspended->frame_count += part.count;
	while (suspended->stacks.count > MOST_STACKS || suspended->frame_count > MOST_FRAMES)
		remove_stack(suspended, 0);
}

void suspended_stacks_take(struct suspended_stacks *suspended, size_t index, struct frames *to)
{
	frames_copy(to, &suspended->stacks.at[index].frames);
	if (!--suspended->stacks.at[index].copies)
		remove_stack(suspended, index);
}

void suspended_stacks_free(struct suspended_stacks *suspended)
{
	vector_each (stack, &suspended->stacks)
		vector_free(&stack->frames);
	vector_free(&suspended->stacks);
	suspended->frame_count = 0;
}
