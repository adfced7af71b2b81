/* The last step to a timeline: leaves out the slices that are too short, and can note on the others what
 * they executed. Marks and counters all stay. */
#pragma once

#include "select/census.h"

struct thinning {
	struct threshold threshold;
	unsigned max_depth;
	bool notes_counts;
};

struct thinner_thread;

struct thinner {
	struct thinning thinning;
	uint64_t ties_met, ties_kept;
	uint64_t dropped;
	VECTOR(struct thinner_thread) threads;
	struct timeline out;
};

void thinner_init(struct thinner *, struct thinning, struct batch_sink next);
void thinner_add(struct thinner *, const struct batch *);

/* Hands over the rest, and frees the thinner. */
void thinner_finish(struct thinner *);
