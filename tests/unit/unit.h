/* Each file of unit tests runs one group, and returns how many of its tests failed. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* base/error.h has a macro of this name too. */
#undef fail

int test_base(void);
int test_address_space(void);
int test_clock(void);
int test_decoder(void);
int test_gap_fill(void);
int test_packed_transfers(void);

/* A seeded generator, so that a failure can be had again. */
static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(*state >> 33) % limit;
}
