/* Finds the holes of a recording that kept only parts of its trace: the times in which a thread ran unseen.
 * Each CPU's snapshot covers a different time, so a thread that moves between CPUs can have a hole even where
 * no stream has one. */
#pragma once

#include "trace/chunk.h"

/* All zeros to begin with. */
struct holes {
	VECTOR(struct thread_progress {
		size_t intervals;      /* how often it had come back onto a CPU by its last segment */
		size_t untraced_times; /* how many of those had passed */
	}) threads;
};

/* Both take each segment of the chunk in the order of the merge. */
bool hole_precedes(struct holes *, const struct chunk *, const struct segment *);
bool hole_follows(const struct chunk *, const struct segment *);
