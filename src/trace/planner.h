/* Cuts all streams into chunks and deals them out in order of time. The cuts depend on the trace alone,
 * never on the number of jobs, which is what makes the output the same for any number. */
#pragma once

#include "base/heap.h"
#include "trace/chunk.h"

struct planner {
	uint64_t chunk_size;
	VECTOR(struct chunk_place) upcoming; /* of each stream; `end` is not yet known */
	struct heap by_time;
	uint64_t total_size, dealt_size;
};

/* A chunk ends at the first PSB that is `chunk_size` bytes or more from its start. */
bool planner_init(struct planner *, const struct recording_set *, uint64_t chunk_size, struct error *);
void planner_deinit(struct planner *);

/* False at the end, and on failure, which sets the error. */
bool planner_next(struct planner *, struct chunk_place *, struct error *);
