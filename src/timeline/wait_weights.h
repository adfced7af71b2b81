/* A filter for the weights wall, off-cpu and latency. It puts them into EVENT_SAMPLEs, where aggregates find
 * them. Under [off-cpu] it sets apart the time in which the thread could have run.
 *
 * A timeline draws a wait under the frames that probably went on across it. An aggregate must not add up
 * such a guess, so a wait without a stack of its own is moved under [no stack]. */
#pragma once

#include "recording/parallelism.h"
#include "timeline/timeline.h"

struct wait_weights {
	struct time_weight weight;
	struct timeline out;
	VECTOR(struct weighed_thread) threads;
	struct parallelism parallelism;
	function_id no_stack, not_sampled, preempted, runnable;
	uint64_t blocked_time, stackless_time; /* the second is a part of the first */
};

void wait_weights_init(struct wait_weights *, struct functions *, struct time_weight, struct batch_sink next);
void wait_weights_add(struct wait_weights *, const struct batch *);

/* Passes on what is left, and frees all but the sums. */
void wait_weights_finish(struct wait_weights *);
