/* Makes trails of a trace, as if a CPU with a branch stack had sampled it. The branches before a probe come
 * first, and wait here until the call stack there is known. */
#pragma once

#include "profile/spots.h"
#include "pt/leg.h"
#include "stack/call_stack.h"

struct window_queue;

struct leg_sampler {
	struct spots *spots;
	unsigned period;	      /* in legs */
	uint64_t stride, probe_count; /* one probe in each stride makes a trail */
	struct window_queue *queues;  /* by thread */
	size_t thread_count;
	struct trail trail;
};

/* A longer trace is sampled more sparsely, so that the number of trails stays about the same. */
void leg_sampler_init(struct leg_sampler *, struct spots *, const struct catalog *);
void leg_sampler_deinit(struct leg_sampler *);

void leg_sampler_join(struct leg_sampler *, const struct thread *, const struct leg *, size_t count);
void leg_sampler_see(struct leg_sampler *, const struct thread *, uint64_t time, const struct frames *);
