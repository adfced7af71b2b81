/* The last step to a timeline: leaves out the slices that are too short, and can give the others their counts
 * of instructions and cycles. Marks and counters all stay. */
#pragma once

#include "timeline/duration_histogram.h"

struct duration_filter_settings {
	struct threshold threshold;
	unsigned max_depth;
	bool shows_counts;
};

struct duration_filter_thread;

struct duration_filter {
	struct duration_filter_settings settings;
	uint64_t ties_met, ties_kept;
	uint64_t dropped;
	VECTOR(struct duration_filter_thread) threads;
	struct timeline out;
};

void duration_filter_init(struct duration_filter *, struct duration_filter_settings, struct batch_sink next);
void duration_filter_add(struct duration_filter *, const struct batch *);

/* Hands over the rest, and frees the filter. */
void duration_filter_finish(struct duration_filter *);
