/* Turns a sample of a trace into one as perf would record it: with a call chain and a branch stack, at
 * virtual addresses. */
#pragma once

#include "pgo/trace_sampler.h"
#include "stack/call_stack.h"

/* Set the first three members, and leave the rest zero. */
struct sample_maker {
	uint64_t period;
	unsigned most_branches, most_frames;
	VECTOR(struct branch) branches;
	VECTOR(uint64_t) chain;
};

/* What the result points to is valid until the next call. */
struct sample sample_maker_make(struct sample_maker *, const struct trace_sample *, const struct frames *);
void sample_maker_free(struct sample_maker *);
