/* The outer frames of threads that were caught in mid-stack. They show only when they are returned to,
 * which can be at the very end, so a pass of its own collects them before the one that writes. */
#pragma once

#include "stack/evidence.h"

struct outer_frames {
	struct clue *at; /* innermost first; the address is 0 where an exception or a longjmp led there */
	size_t count, capacity;
};

/* All zeros is an empty one. */
struct survey {
	struct map by_beginning;
};

/* Those of a thread at one of its beginnings: the first, or one after a hole. */
struct outer_frames *survey_outer_frames(struct survey *, const struct thread *, uint64_t beginning);
void survey_free(struct survey *);
