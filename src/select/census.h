/* Counts slices by duration, to find how short they may be if a timeline is to have so many. */
#pragma once

#include "base/map.h"
#include "stack/timeline.h"

/* Slices that last longer than `duration` stay, and `kept` of the `tied` that last exactly as long. */
struct threshold {
	uint64_t duration, kept, tied;
};

static inline struct threshold threshold_at_least(uint64_t duration)
{
	return (struct threshold){duration, UINT64_MAX, 0};
}

static inline bool threshold_keeps_ties(const struct threshold *threshold)
{
	return threshold->kept >= threshold->tied;
}

struct entry_times;

struct census {
	unsigned max_depth;
	uint64_t *brief;  /* by duration */
	struct map other; /* likewise; n different durations take n * n / 2 ns, so it stays small */
	VECTOR(struct entry_times) threads;
};

void census_init(struct census *, unsigned max_depth);
void census_deinit(struct census *);
struct batch_sink census_sink(struct census *);

/* The threshold that keeps the longest `most` slices. */
struct threshold census_threshold(const struct census *, uint64_t most);
