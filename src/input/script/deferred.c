#include "input/script/deferred.h"

static bool has_frames_of(const struct deferred_stack *stack, const struct item *item)
{
	if (!stack || stack->count != item->frames.count)
		return false;
	for (size_t i = 0; i < stack->count; i++) {
		const struct script_frame *a = &stack->frames[i], *b = &item->frames.at[i];
		if (a->address != b->address || a->symbol != b->symbol || a->path != b->path)
			return false;
	}
	return true;
}

void deferred_stacks_add(struct deferred_stacks *stacks, const struct item *item)
{
	uint64_t cookie, hash = 0;
	if (!take_hex(text_after(item->text, "[cookie:"), &cookie))
		return;
	vector_each (frame, &item->frames)
		hash = hash_pair(hash, frame->address);
	struct map_entry *known = map_put(&stacks->by_hash, hash, 0);
	if (!has_frames_of(known->pointer, item)) {
		struct deferred_stack *stack = arena_allocate(
			&stacks->arena, sizeof *stack + item->frames.count * sizeof *stack->frames);
		stack->count = 0;
		vector_each (frame, &item->frames)
			stack->frames[stack->count++] = *frame;
		known->pointer = stack;
	}
	map_put(&stacks->by_cookie, cookie, 0)->pointer = known->pointer;
}

const struct deferred_stack *deferred_stacks_find(const struct deferred_stacks *stacks,
						  const struct script_frame *frame)
{
	/* Without -F sym, a cookie is a bare number. */
	return frame->symbol || frame->path ? NULL : map_get_pointer(&stacks->by_cookie, frame->address, 0);
}

void deferred_stacks_free(struct deferred_stacks *stacks)
{
	map_free(&stacks->by_cookie);
	map_free(&stacks->by_hash);
	arena_free(&stacks->arena);
}
