/* Samples lie only roughly in order of time. A first pass notes the earliest time in each block of them,
 * so that later passes know how far they have surely come, without keeping any sample. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

enum { HORIZON_BLOCK = 1024 };

/* All zeros is an empty one. */
struct horizon {
	VECTOR(uint64_t) earliest; /* by block */
	uint64_t count;
};

static inline void horizon_add(struct horizon *horizon, uint64_t time)
{
	if (horizon->count++ % HORIZON_BLOCK == 0)
		vector_push(&horizon->earliest, time);
	else if (time < vector_last(&horizon->earliest))
		vector_last(&horizon->earliest) = time;
}

static inline void horizon_finish(struct horizon *horizon)
{
	uint64_t *earliest = horizon->earliest.at;
	for (size_t i = horizon->earliest.count; i > 1; i--)
		earliest[i - 2] = MIN(earliest[i - 2], earliest[i - 1]);
}

/* No sample after the first `done` is earlier than this. */
static inline uint64_t horizon_after(const struct horizon *horizon, uint64_t done)
{
	return done < horizon->count ? horizon->earliest.at[done / HORIZON_BLOCK] : UINT64_MAX;
}

static inline void horizon_free(struct horizon *horizon)
{
	vector_free(&horizon->earliest);
}
