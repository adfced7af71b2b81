/* Turns the time stamp counter into a recording's nanoseconds. */
#pragma once

#include <stdint.h>

struct tsc_conversion {
	uint64_t zero;
	uint32_t multiplier; /* 0 if unknown */
	uint32_t shift;
};

static inline uint64_t tsc_to_nanoseconds(const struct tsc_conversion *conversion, uint64_t tsc)
{
	/* `zero` can be near 2^64: the sum is meant to wrap. */
	return conversion->zero +
	       (uint64_t)((unsigned __int128)tsc * conversion->multiplier >> conversion->shift);
}
