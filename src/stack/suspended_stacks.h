/* The stacks of a process's fibers that are not running. Any of its threads may wake one. */
#pragma once

#include "stack/call_stack.h"

struct suspended_stack {
	struct frames frames;
	uint64_t hash;
	uint64_t functions; /* a bit, by function_bit(), for each that is on it */
	uint64_t copies;    /* fibers that wait in the same place are kept once */
};

/* All zeros is empty. */
struct suspended_stacks {
	VECTOR(struct suspended_stack) stacks; /* longest waiting first */
	size_t frame_count;
};

static inline uint64_t function_bit(function_id function)
{
	return (uint64_t)1 << function % 64;
}

/* Keeps a copy of the frames from `first` on. When it is full, the oldest stack is forgotten. */
void suspended_stacks_add(struct suspended_stacks *, const struct frames *, size_t first);

/* Copies a stack out, and removes it. */
void suspended_stacks_take(struct suspended_stacks *, size_t index, struct frames *to);
void suspended_stacks_free(struct suspended_stacks *);
