/* Takes a SAMPLE record apart, without copying anything. */
#pragma once

#include "input/perf/records.h"

enum { BRANCH_ENTRY_SIZE = 24 };

/* Fields that the record lacks are empty or zero, but a missing pid, tid or CPU is -1. */
struct perf_sample {
	struct perf_event *event;
	struct origin origin;
	uint64_t id, address, period;
	struct cursor counters; /* for perf_sample_next_counter() */
	struct cursor chain, raw, branches;
	uint64_t branch_index; /* UINT64_MAX if there is none */
	uint64_t register_abi;
	struct cursor registers, stack;
	bool stack_is_full;
	struct cursor trace; /* of --aux-sample */
};

/* False if the record is damaged, or of no known event. */
bool perf_sample_parse(struct perf_sample *, const struct perf_record *);

/* The total so far of an event that is read at each sample. */
struct perf_counter {
	struct perf_event *event; /* NULL if unknown */
	uint64_t id, value;
};

bool perf_sample_next_counter(struct perf_sample *, const struct perf_events *, struct perf_counter *);
