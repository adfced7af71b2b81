/* What is wrong with the sampled stacks, and how to record better ones. */
#pragma once

#include "sample/backtrace.h"

/* Weights. All zeros is none. */
struct stack_quality {
	uint64_t whole;
	uint64_t cut[CUT_CAUSES];
	VECTOR(uint64_t) frameless; /* by program */
};

void stack_quality_count(struct stack_quality *, const struct backtrace *, uint64_t weight);
void stack_quality_warn(const struct stack_quality *, const struct recording_set *);
void stack_quality_free(struct stack_quality *);
