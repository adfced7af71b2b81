/* Lays the slowest calls end to end on one track, longest first, each under a slice that gives its rank and
 * duration. At their true times they would be hairlines in the whole recording. */
#pragma once

#include "timeline/call_filter.h"
#include "timeline/thread_sorter.h"
#include "timeline/track.h"

struct layout_source;
struct layout_place;

struct slowest_layout {
	struct tracks *tracks;
	VECTOR(struct layout_place) places;   /* by rank, from 0 */
	VECTOR(struct layout_source) sources; /* by thread or track */
	struct timeline unsorted;
	struct thread_sorter *sorter;
	struct batch_sink next;
};

/* It takes what `calls` lets through after its prepass. `start_time` is the recording's. */
void slowest_layout_init(struct slowest_layout *, const struct call_filter *calls, struct tracks *,
			 uint64_t start_time, struct batch_sink next);
struct batch_sink slowest_layout_sink(struct slowest_layout *);

/* Hands over the rest, and frees the layout. */
bool slowest_layout_finish(struct slowest_layout *, struct error *);
