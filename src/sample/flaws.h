/* What is wrong with the sampled stacks, and how to record better ones. */
#pragma once

#include "sample/backtrace.h"

/* Weights. All zeros is none. */
struct flaws {
	uint64_t whole;
	uint64_t cut[CUT_CAUSES];
	VECTOR(uint64_t) frameless; /* by program */
};

void flaws_count(struct flaws *, const struct backtrace *, uint64_t weight);
void flaws_warn(const struct flaws *, const struct catalog *);
void flaws_free(struct flaws *);
