/* If the code after a gap fits no known stack, a new stack starts, which is "unanchored". The earlier ones
 * are kept here, in case the thread returns into one. */
#pragma once

#include "stack/call_stack.h"

/* All zeros is empty. The first is the last stack that was anchored; the unanchored ones follow, latest
 * first. */
struct hypotheses {
	struct frames *at;
	size_t count, capacity;
};

/* Keeps a copy of a stack that is given up. */
void hypotheses_add(struct hypotheses *, const struct frames *);
void hypotheses_free(struct hypotheses *);
