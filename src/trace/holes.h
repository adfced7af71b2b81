/* Tells where a thread ran unseen, in a recording that kept only parts of its trace. A CPU's snapshot covers
 * a time of its own, so a thread that moves between CPUs can have a hole where no stream has one. */
#pragma once

#include "trace/chunk.h"

/* All zeros to begin with. */
struct holes {
	VECTOR(size_t) intervals_by_thread; /* how many it had begun by its last segment */
};

/* Both take each segment of the chunk in the order of the merge. */
bool hole_precedes(struct holes *, const struct chunk *, const struct segment *);
bool hole_follows(const struct chunk *, const struct segment *);
