/* How long a sample stands for. For a clock that is its period. Other events count no time, so theirs is
 * estimated from the distances between samples. The shorter distances are used: they hold no idle time. */
#pragma once

#include "sample/queue.h"

/* All zeros knows nothing yet. */
struct period_estimate {
	double time_per_count;
	uint64_t usual_distance;
};

/* From samples that are in order by thread and then time. */
void period_estimate_learn(struct period_estimate *, const struct queued_sample *, size_t count);

/* The time that the sample's period took, in nanoseconds; at least 1. */
uint64_t period_estimate_duration(const struct period_estimate *, const struct queued_sample *);

/* The longest time on a CPU after the sample in which a next one shows that the thread kept running. */
uint64_t period_estimate_reach(const struct period_estimate *, const struct queued_sample *);
