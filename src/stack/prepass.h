/* The outer frames of threads that were caught in mid-stack. They show only when they are returned to,
 * which can be at the very end, so a pass of its own collects them before the one that writes. */
#pragma once

#include "stack/lookahead.h"

struct outer_frames {
	struct future_return
		*at; /* innermost first; the address is 0 where an exception or a longjmp led there */
	size_t count, capacity;
};

/* All zeros is an empty one. */
struct prepass {
	struct map by_beginning;
};

/* Those of a thread at one of its beginnings: the first, or one after a hole. */
struct outer_frames *prepass_outer_frames(struct prepass *, const struct thread *, uint64_t beginning);
void prepass_free(struct prepass *);
