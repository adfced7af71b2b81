/* How many threads of a recording ran at each moment. Time that is divided by it adds up to elapsed time,
 * which shows the code that holds up the whole. */
#pragma once

#include "recording/recording.h"

/* All zeros can be freed. */
struct parallelism {
	struct map by_recording;
	const struct thread_runs *runs; /* of the one that was measured last */
};

/* Chooses the recording for the two below. Only the first call for each takes time. */
void parallelism_measure(struct parallelism *, const struct recording *);

/* At least 1. */
uint64_t parallelism_at(const struct parallelism *, uint64_t time);

/* The time from `start` to `end`, each part divided by the threads that ran then. */
double parallelism_share(const struct parallelism *, uint64_t start, uint64_t end);
void parallelism_free(struct parallelism *);
