/* The stacks of a process's fibers that are not running. Any of its threads may wake one. */
#pragma once

#include "stack/call_stack.h"

struct parked_stack {
	struct frames frames;
	uint64_t hash;
	uint64_t functions; /* a bit, by function_bit(), for each that is on it */
	uint64_t copies;    /* fibers that wait in the same place are kept once */
};

/* All zeros is empty. */
struct parking {
	VECTOR(struct parked_stack) stacks; /* longest waiting first */
	size_t frame_count;
};

static inline uint64_t function_bit(function_id function)
{
	return (uint64_t)1 << function % 64;
}

/* Keeps a copy of the frames from `first` on. When it is full, the oldest stack is forgotten. */
void parking_add(struct parking *, const struct frames *, size_t first);

/* Copies a stack out, and removes it. */
void parking_take(struct parking *, size_t index, struct frames *to);
void parking_free(struct parking *);
