/* Which of a function's calls count as slow, by their durations alone. */
#pragma once

#include "analysis/function_costs.h"

/* With fewer calls, none can be called usual. */
enum { FEWEST_CALLS_COMPARED = 4 };

/* In nanoseconds. A trace shares out the time between its timing packets, so it can be this far off. */
enum { CLOCK_ERROR = 1000 };

/* A call that lasts longer than this is slow. */
uint64_t slow_call_threshold(const struct durations *);

/* The slow calls of one function. */
struct tail {
	const struct function_cost *cost;
	uint64_t call_count;
	uint64_t excess; /* what they took beyond the median */
};

struct tails {
	struct tail *at;
	size_t count, capacity;
};

/* The functions that have slow calls, largest excess first. To be freed. */
struct tails tails_rank(const struct function_costs *);
