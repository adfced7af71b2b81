#include "stack/parking.h"

/* A fiber that ends is never heard of again, so there has to be a limit. */
enum { MOST_STACKS = 1024, MOST_FRAMES = 1 << 18 };

static void remove_stack(struct parking *parking, size_t index)
{
	struct parked_stack *stack = &parking->stacks.at[index];
	parking->frame_count -= stack->frames.count;
	vector_free(&stack->frames);
	memmove(stack, stack + 1, (--parking->stacks.count - index) * sizeof *stack);
}

static bool are_alike(const struct frames *a, const struct frames *b)
{
	if (a->count != b->count || a->is_first != b->is_first || a->is_loose != b->is_loose)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (a->at[i].return_address != b->at[i].return_address ||
		    a->at[i].function != b->at[i].function)
			return false;
	return true;
}

void parking_add(struct parking *parking, const struct frames *frames, size_t first)
{
	struct frames part = {frames->at + first, frames->count - first, 0, frames->is_first && !first,
			      frames->is_loose && !first};
	struct parked_stack parked = {.copies = 1};
	vector_each (frame, &part) {
		parked.hash = hash_pair(parked.hash, frame->return_address);
		parked.functions |= function_bit(frame->function);
	}
	vector_each (known, &parking->stacks) {
		if (known->hash == parked.hash && are_alike(&known->frames, &part)) {
			known->copies++;
			return;
		}
	}
	frames_copy(&parked.frames, &part);
	vector_push(&parking->stacks, parked);
	parking->frame_count += part.count;
	while (parking->stacks.count > MOST_STACKS || parking->frame_count > MOST_FRAMES)
		remove_stack(parking, 0);
}

void parking_take(struct parking *parking, size_t index, struct frames *to)
{
	frames_copy(to, &parking->stacks.at[index].frames);
	if (!--parking->stacks.at[index].copies)
		remove_stack(parking, index);
}

void parking_free(struct parking *parking)
{
	vector_each (stack, &parking->stacks)
		vector_free(&stack->frames);
	vector_free(&parking->stacks);
	parking->frame_count = 0;
}
