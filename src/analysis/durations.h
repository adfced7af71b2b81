/* The spread of many durations. Each doubling has 64 buckets, so a bucket's middle is within 0.8% of all in
 * it. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

enum { DURATION_BITS = 6 };

/* All zeros is an empty one. */
struct durations {
	uint64_t least, beyond; /* the shortest, and one more than the longest */
	size_t first_bucket;
	uint64_t *buckets;
};

static inline size_t duration_bucket(uint64_t duration)
{
	unsigned shift = (unsigned)(63 - DURATION_BITS - __builtin_clzll(duration | 1 << DURATION_BITS));
	return ((size_t)shift << DURATION_BITS) + (size_t)(duration >> shift);
}

void durations_widen(struct durations *, uint64_t duration);

static inline void durations_add(struct durations *durations, uint64_t duration)
{
	if (unlikely(duration < durations->least || duration >= durations->beyond))
		durations_widen(durations, duration);
	durations->buckets[duration_bucket(duration) - durations->first_bucket]++;
}

void durations_add_all(struct durations *, const struct durations *more);

/* All zeros if there were none. The median and p99 are by nearest rank. */
struct spread {
	uint64_t count, min, median, p99, max;
};

struct spread durations_spread(const struct durations *);

/* By nearest rank. There must be at least one duration. */
uint64_t durations_percentile(const struct durations *, unsigned percent);

struct duration_sum {
	uint64_t count, sum;
};

/* Of those from `from` up to but not including `to`, to within the width of a bucket. */
struct duration_sum durations_between(const struct durations *, uint64_t from, uint64_t to);
void durations_free(struct durations *);
