/* The outer frames of threads whose trace begins in mid-stack. They show only when they are returned to,
 * which can be at the very end, so a prepass collects them for the pass that writes. */
#pragma once

#include "stack/lookahead.h"

struct outer_frames {
	struct future_return
		*at; /* innermost first; the address is 0 where an exception or a longjmp led there */
	size_t count, capacity;
};

/* All zeros is an empty one. */
struct prepass {
	struct map by_start;
};

/* Those of one start of a thread's trace: its first, or one after a hole or an exec. */
struct outer_frames *prepass_outer_frames(struct prepass *, const struct thread *, uint64_t start);
void prepass_free(struct prepass *);
