/* Samples a trace as a CPU would that counts instructions and keeps its last branches. As in perf inject,
 * each trace buffer has a count of its own.
 *
 * The branches of a sample are known when its segment is merged, but its call stack only once stack/ has got
 * that far. So the sample waits here, while a TRANSFER_PROBE with its number goes through stack/. */
#pragma once

#include "trace/chunk.h"

/* Newest first, and never across a gap, an exec or a change of thread. Ranges that the end of a chunk had cut
 * apart are joined, and `instructions` counts only a range's own. */
struct sampled_ranges {
	struct branch_range *at;
	size_t count, capacity;
};

struct trace_sample {
	const struct thread *thread;
	int32_t cpu;
	uint64_t time;
	uint64_t address;	      /* of the instruction that is about to run */
	struct sampled_ranges ranges; /* the first is the one that holds it */
	uint64_t into_range;	      /* how many instructions of that one come before it */
	bool is_extra; /* taken because a function ran for the first time, and not by the count */
};

struct trace_sampler_settings {
	uint64_t period;
	unsigned branch_count;	   /* that a sample needs the ranges for */
	bool meets_every_function; /* by extra samples */
	const struct selection *selection;
};

struct trace_sampler;

struct trace_sampler *trace_sampler_new(struct trace_sampler_settings);
void trace_sampler_free(struct trace_sampler *);

/* Gives the segment's transfers to the sink, with a probe at each sample. False if the sink wants no more. */
bool trace_sampler_deliver(struct trace_sampler *, const struct chunk *, const struct segment *,
			   const struct transfer *, struct transfer_sink);

/* The sample that a probe stands for. It is valid until the next call of either function. */
const struct trace_sample *trace_sampler_take(struct trace_sampler *, uint64_t number);

/* The period for a user who gives none. It grows with the trace, so that the outputs stay small. */
unsigned trace_sampler_default_period(const struct recording_set *);
