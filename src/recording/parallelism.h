/* How many threads of a recording ran at each moment. Time that is divided by it adds up to elapsed time,
 * which shows the code that holds up the whole. */
#pragma once

#include "recording/recording.h"

/* All zeros can be freed. */
struct parallelism {
	const struct recording *recording;
	VECTOR(uint64_t) starts, ends; /* of the threads' runs, each sorted */
};

/* Makes it that of the recording, unless it is already. */
void parallelism_measure(struct parallelism *, const struct recording *);

/* At least 1. */
uint64_t parallelism_at(const struct parallelism *, uint64_t time);

/* The time from `start` to `end`, each part divided by the threads that ran then. */
double parallelism_share(const struct parallelism *, uint64_t start, uint64_t end);
void parallelism_free(struct parallelism *);
