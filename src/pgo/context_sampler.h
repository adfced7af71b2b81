/* Turns the samples of a trace into the context samples of the profiles that they touch. */
#pragma once

#include "pgo/address_resolver.h"
#include "pgo/trace_sampler.h"
#include "stack/call_stack.h"

/* More than a CPU keeps, so that each call stack in the output serves for many branches. */
enum { CONTEXT_SAMPLE_BRANCHES = 128 };

/* Set the first two members, and leave the rest zero. */
struct context_sampler {
	struct address_resolver *resolver;
	uint64_t period;
	double owed; /* what rounding has taken off the counts so far */
	struct context_sample context_sample;
};

void context_sampler_add(struct context_sampler *, const struct trace_sample *, const struct frames *);
void context_sampler_free(struct context_sampler *);
