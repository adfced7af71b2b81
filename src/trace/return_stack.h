/* The CPU's stack of the last 64 calls. A return to the address on top of it takes only one bit in the trace.
 * It is not the stack that users see: every return pops it, wherever it goes, and a sync point clears it. */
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

static inline void return_stack_clear(struct return_stack *stack)
{
	stack->depth = 0;
}

static inline void return_stack_push(struct return_stack *stack, struct block *call, uint64_t bias)
{
	stack->entries[++stack->top % RETURN_STACK_SIZE] = (struct pending_return){call, bias};
	stack->depth += stack->depth < RETURN_STACK_SIZE;
}

/* NULL if it is empty. */
static inline const struct pending_return *return_stack_pop(struct return_stack *stack)
{
	if (unlikely(!stack->depth))
		return NULL;
	stack->depth--;
	return &stack->entries[stack->top-- % RETURN_STACK_SIZE];
}
