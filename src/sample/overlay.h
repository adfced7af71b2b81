/* Merges the samples of traced threads into the events of the trace, in order of time. The samples are read
 * first, and kept in memory: they are few next to a trace. */
#pragma once

#include "timeline/timeline.h"

/* All zeros is an empty one. */
struct overlay {
	VECTOR(struct overlay_thread) threads;
	struct batch kept; /* only its arguments */
	struct timeline merged;
};

/* Takes the events to lay over: marks, counters and samples. */
struct batch_sink overlay_collector(struct overlay *);

/* Then takes the batches to lay them over, and passes the result to `next`. */
struct batch_sink overlay_merger(struct overlay *, struct batch_sink next);

/* Passes on what is left, and frees the overlay. */
void overlay_finish(struct overlay *);
