/* The stacks of a process's fibers that are not running. Any of its threads may wake one. */
#pragma once

#include "stack/call_stack.h"

struct fiber_list {
	struct fiber_switch *at;
	size_t count, capacity;
};

/* Fibers that wait with the same frames share one. A trace cannot tell them apart, so they are taken to wake
 * in the order in which they were suspended. */
struct suspended_stack {
	struct frames frames;
	struct inlined_slices inlined;
	uint64_t hash;
	uint64_t functions; /* a bit, by function_bit(), for each that is on it */
	struct fiber_list fibers;
	size_t woken; /* how many at the front of that list are gone */
};

/* All zeros is empty. */
struct suspended_stacks {
	VECTOR(struct suspended_stack) stacks; /* longest waiting first */
	size_t frame_count, fiber_count;
};

static inline uint64_t function_bit(function_id function)
{
	return (uint64_t)1 << function % 64;
}

static inline size_t suspended_stack_fibers(const struct suspended_stack *stack)
{
	return stack->fibers.count - stack->woken;
}

/* Keeps a copy of the frames from `first` on. To make room it may forget the fibers that have waited longest,
 * and adds those to `forgotten`. */
void suspended_stacks_add(struct suspended_stacks *, const struct call_stack *, size_t first,
			  struct fiber_switch, struct fiber_list *forgotten);

/* Copies a stack out, and removes and returns the fiber that has waited longest with it. */
struct fiber_switch suspended_stacks_take(struct suspended_stacks *, size_t index, struct frames *,
					  struct inlined_slices *);
void suspended_stacks_free(struct suspended_stacks *);
