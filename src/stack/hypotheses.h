/* The stacks that a thread had before gaps. While its present one is unanchored, a return may yet confirm
 * one. */
#pragma once

#include "stack/call_stack.h"

/* All zeros is empty. The first is the last stack that was not unanchored; unanchored ones follow, the latest
 * first. */
struct hypotheses {
	struct frames *at;
	size_t count, capacity;
};

/* Keeps a copy of a stack that is given up. */
void hypotheses_add(struct hypotheses *, const struct frames *);
void hypotheses_free(struct hypotheses *);
