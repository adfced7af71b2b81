/* Events that act on the trace: by aux-output they write PEBS records into it, and by aux-action they pause
 * and resume it. */
#pragma once

#include "input/perf/header.h"

/* All zeros to begin with. */
struct aux_events {
	VECTOR(struct reported_counter) counters;
	VECTOR(struct aux_action) actions;
};

/* The kernel has given a hardware counter to an event with aux-output. */
void aux_events_add_counter(struct aux_events *, const struct perf_events *, const struct perf_event *,
			    struct origin, uint64_t counter);

/* For a sample of an event with aux-action. */
void aux_events_add_action(struct aux_events *, const struct perf_event *, struct origin);

/* Completes a recording that has its threads and streams, and frees the first argument. */
void aux_events_finish(struct aux_events *, const struct perf_events *, struct recording *);
