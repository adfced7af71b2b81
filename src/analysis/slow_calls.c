#include "analysis/slow_calls.h"

/* Durations are skewed even when all is well, so the usual fences would call too many slow. Each of these two
 * leaves about one in 5,000 of an exponential distribution beyond it. The first holds up when as many as a
 * quarter of the calls are slow, and the second is the tighter one where usual calls are of several kinds. */
uint64_t slow_call_threshold(const struct durations *durations)
{
	if (durations_spread(durations).count < FEWEST_CALLS_COMPARED)
		return UINT64_MAX;
	uint64_t median = durations_percentile(durations, 50);
	uint64_t by_quartile = 11 * (durations_percentile(durations, 75) - median);
	uint64_t by_decile = 5 * (durations_percentile(durations, 90) - median);
	return median + MAX(MAX(median, 1), MIN(by_quartile, by_decile));
}

static int largest_excess_first(const void *left, const void *right)
{
	const struct tail *a = left, *b = right;
	return COMPARE(b->excess, a->excess)
		       ?: strcmp(a->cost->name, b->cost->name) ?: strcmp(a->cost->program, b->cost->program);
}

/* [syscall] and its kin are no functions, and the dynamic loader's work varies from call to call in any
 * program. */
static bool is_worth_ranking(const struct function_cost *cost)
{
	return *cost->program && !starts_with(cost->program, "ld-") &&
	       cost->calls.max - cost->calls.median >= CLOCK_ERROR;
}

/* Nearly every program calls some functions a few times as it starts, and a system call more or less in one
 * of those is no outlier. */
static bool is_trifling(const struct tail *tail)
{
	enum { FEW_CALLS = 20, TRIFLE = 10000 }; /* the second in nanoseconds */
	return tail->cost->calls.count < FEW_CALLS && tail->excess < TRIFLE;
}

struct tails tails_rank(const struct function_costs *costs)
{
	struct tails tails = {0};
	vector_each (row, &costs->rows) {
		const struct function_cost *cost = *row;
		uint64_t threshold = slow_call_threshold(&cost->durations);
		if (!is_worth_ranking(cost) || cost->calls.max <= threshold)
			continue;
		struct duration_sum slow = durations_between(&cost->durations, threshold + 1, UINT64_MAX);
		struct tail tail = {cost, slow.count, slow.sum - slow.count * cost->calls.median};
		if (slow.count && !is_trifling(&tail))
			vector_push(&tails, tail);
	}
	vector_sort(&tails, largest_excess_first);
	return tails;
}
