/* A priority queue of pointers, smallest key first. All zeros is an empty one. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct heap_item {
	uint64_t key, tie_break;
	void *pointer;
};

struct heap {
	struct heap_item *at; /* at[0] is the smallest */
	size_t count, capacity;
};

void heap_push(struct heap *, struct heap_item);
struct heap_item heap_pop(struct heap *);
