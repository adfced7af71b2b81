/* Lays events that were made earlier, the samples of traced threads, over batches on their way out, so
 * that each thread's events stay in order of time. They are kept in memory meanwhile: there are few
 * samples next to a trace. */
#pragma once

#include "timeline/timeline.h"

/* All zeros is an empty one. */
struct overlay {
	VECTOR(struct overlay_lane) lanes; /* by thread */
	struct batch kept;		   /* only its arguments */
	struct timeline merged;
};

/* Takes the events to lay over: marks, counters and samples. */
struct batch_sink overlay_collector(struct overlay *);

/* Then takes the batches to lay them over, and passes the result to `next`. */
struct batch_sink overlay_merger(struct overlay *, struct batch_sink next);

/* Passes on what is left, and frees the overlay. */
void overlay_finish(struct overlay *);
