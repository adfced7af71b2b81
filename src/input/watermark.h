/* Samples lie only roughly in order of time. The first pass notes the earliest time in each block of
 * them. From that, a later pass knows a time before which no more samples will come: the watermark. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

enum { WATERMARK_BLOCK = 1024 };

/* All zeros is an empty one. */
struct watermark {
	VECTOR(uint64_t) earliest; /* by block */
	uint64_t count, latest;
};

static inline void watermark_add(struct watermark *watermark, uint64_t time)
{
	watermark->latest = MAX(watermark->latest, time);
	if (watermark->count++ % WATERMARK_BLOCK == 0)
		vector_push(&watermark->earliest, time);
	else if (time < vector_last(&watermark->earliest))
		vector_last(&watermark->earliest) = time;
}

static inline void watermark_finish(struct watermark *watermark)
{
	uint64_t *earliest = watermark->earliest.at;
	for (size_t i = watermark->earliest.count; i > 1; i--)
		earliest[i - 2] = MIN(earliest[i - 2], earliest[i - 1]);
}

/* No sample after the first `done` is earlier than this. */
static inline uint64_t watermark_after(const struct watermark *watermark, uint64_t done)
{
	return done < watermark->count ? watermark->earliest.at[done / WATERMARK_BLOCK] : UINT64_MAX;
}

static inline void watermark_free(struct watermark *watermark)
{
	vector_free(&watermark->earliest);
}
