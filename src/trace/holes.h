/* Finds the holes of a recording that kept only parts of its trace: the times in which a thread ran unseen.
 * Each CPU's snapshot covers a different time, so a thread that moves between CPUs can have a hole even where
 * no stream has one. */
#pragma once

#include "trace/chunk.h"

/* All zeros to begin with. */
struct holes {
	VECTOR(size_t) intervals_by_thread; /* how often each had come back onto a CPU by its last segment */
};

/* Both take each segment of the chunk in the order of the merge. */
bool hole_precedes(struct holes *, const struct chunk *, const struct segment *);
bool hole_follows(const struct chunk *, const struct segment *);
