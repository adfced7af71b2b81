/* Counts slices by duration, to find the threshold that leaves a timeline with a given number of them. */
#pragma once

#include "base/map.h"
#include "timeline/timeline.h"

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

struct duration_histogram {
	unsigned max_depth;
	uint64_t *short_counts; /* counts of short slices, indexed by nanoseconds */
	struct map long_counts; /* counts of the others; n distinct durations take n * n / 2 ns to occur, so
				   it stays small */
	VECTOR(struct entry_times) threads;
};

void duration_histogram_init(struct duration_histogram *, unsigned max_depth);
void duration_histogram_deinit(struct duration_histogram *);
struct batch_sink duration_histogram_sink(struct duration_histogram *);

/* The threshold that keeps the longest `most` slices. */
struct threshold duration_histogram_threshold(const struct duration_histogram *, uint64_t most);
