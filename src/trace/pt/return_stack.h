/* The CPU's stack of the last 64 calls, by which it compresses a return to one TNT bit. It is not the
 * stack that users see: every return pops it, compressed or not, and a PSB clears it. */
#pragma once

#include "trace/block.h"

enum { RETURN_STACK_SIZE = 64 };

struct pending_return {
	struct block *call;
	uint64_t bias;
};

struct return_stack {
	size_t top, depth;
	struct pending_return entries[RETURN_STACK_SIZE];
};

static inline void return_stack_clear(struct return_stack *ring)
{
	ring->depth = 0;
}

static inline void return_stack_push(struct return_stack *ring, struct block *call, uint64_t bias)
{
	ring->entries[++ring->top % RETURN_STACK_SIZE] = (struct pending_return){call, bias};
	ring->depth += ring->depth < RETURN_STACK_SIZE;
}

/* NULL if it is empty. */
static inline const struct pending_return *return_stack_pop(struct return_stack *ring)
{
	if (unlikely(!ring->depth))
		return NULL;
	ring->depth--;
	return &ring->entries[ring->top-- % RETURN_STACK_SIZE];
}
