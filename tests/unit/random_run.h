/* A random program, and a random run of it as a CPU might trace it. */
#pragma once

#include "base/buffer.h"

enum { RUN_CODE_ADDRESS = 0x7f0ff00 }; /* the code crosses a bound of the shortest addresses */

struct executed {
	uint64_t *at;
	size_t count, capacity;
};

struct random_run {
	struct buffer code, trace;
	struct executed executed;
};

/* Returns are either all compressed where they can be, or none is: on a mix, libipt and perf differ. */
struct random_run random_run_make(uint64_t seed);
void random_run_free(struct random_run *);
