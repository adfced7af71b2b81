/* The events whose PEBS records the CPU wrote into the trace, as with cycles/aux-output/ppp. A record names
 * only the counters that overflowed, so the kernel reports which event it gives each counter. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct pebs_event {
	uint32_t index_in_set;
	uint64_t period; /* 0 if it was sampled by frequency */
};

struct counter_assignment {
	int32_t buffer; /* the CPU, or the thread where the trace is kept by thread */
	uint32_t counter;
	uint64_t time;
	uint32_t event; /* among the PEBS events */
};

/* All zeros is an empty one. */
struct pebs_setup {
	VECTOR(struct pebs_event) events;
	VECTOR(struct counter_assignment) assignments;
};

/* Once all assignments are there. */
void pebs_setup_finish(struct pebs_setup *);
void pebs_setup_free(struct pebs_setup *);

enum { UNKNOWN_PEBS_EVENT = INT32_MAX };

/* The event that a counter had at that time, or UNKNOWN_PEBS_EVENT. */
uint32_t pebs_event_of_counter(const struct pebs_setup *, int32_t buffer, uint32_t counter, uint64_t time);

/* The decoder passes a record on as a run of TRANSFER_PROBEs, each with one of these as its `detail` and the
 * value as its `address`. All but the last two may be absent. */
enum pebs_field {
	PEBS_CPU,
	PEBS_TIME,
	PEBS_DATA_ADDRESS,
	PEBS_LATENCY,
	PEBS_ADDRESS, /* of the instruction; the probe has its function too */
	PEBS_EVENT,
	PEBS_FIELDS
};
