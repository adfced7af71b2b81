/* Cuts all streams into chunks, and hands them out in order of time. The cuts depend on the trace alone, so
 * the output is the same for any number of jobs. */
#pragma once

#include "base/heap.h"
#include "trace/chunk.h"

struct planner {
	uint64_t chunk_size;
	VECTOR(struct chunk_place) upcoming; /* the next chunk of each stream; its `end` is not yet known */
	struct heap by_time;
	uint64_t total_size, dealt_size;
};

/* A chunk ends at the first sync point that is `chunk_size` bytes or more from its start. `tail_size` is as
 * in request.h. */
bool planner_init(struct planner *, const struct recording_set *, uint64_t chunk_size, uint64_t tail_size,
		  struct error *);
void planner_deinit(struct planner *);

/* False at the end, and on failure, which sets the error. */
bool planner_next(struct planner *, struct chunk_place *, struct error *);
