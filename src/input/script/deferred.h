/* With --no-merge-callchains, perf script ends a sample's stack with a cookie, and prints the frames in user
 * space later, under DEFERRED CALLCHAIN [cookie: N]. The first pass collects these for the later ones. */
#pragma once

#include "base/arena.h"
#include "input/script/scanner.h"

/* All zeros is an empty one. */
struct deferred_stacks {
	struct map by_cookie, by_hash; /* equal stacks are kept once */
	struct arena arena;
};

struct deferred_stack {
	size_t count;
	struct script_frame frames[];
};

void deferred_stacks_add(struct deferred_stacks *, const struct item *);

/* The frames that the last one of a sample stands for. NULL if it is no cookie, or they never came. */
const struct deferred_stack *deferred_stacks_find(const struct deferred_stacks *,
						  const struct script_frame *);
void deferred_stacks_free(struct deferred_stacks *);
