/* Makes context samples of a trace, as if a CPU with a branch stack had sampled it. The decoder marks
 * some branches with a probe. The branches before each probe arrive first, and wait here until stack/ reports
 * the call stack at that probe. */
#pragma once

#include "pgo/address_resolver.h"
#include "stack/call_stack.h"
#include "trace/branch_range.h"

struct window_queue;

struct range_sampler {
	struct address_resolver *resolver;
	unsigned period;	      /* in branch ranges */
	uint64_t stride, probe_count; /* one probe in each stride makes a context sample */
	struct window_queue *queues;  /* by thread */
	size_t thread_count;
	struct context_sample context_sample;
};

/* A longer trace is sampled more sparsely, so that the number of context samples stays about the same. */
void range_sampler_init(struct range_sampler *, struct address_resolver *, const struct recording_set *);
void range_sampler_deinit(struct range_sampler *);

void range_sampler_join(struct range_sampler *, const struct thread *, const struct branch_range *,
			size_t count);
void range_sampler_see(struct range_sampler *, const struct thread *, uint64_t time, const struct frames *);
