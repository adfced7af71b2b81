/* Each function votes for its own ratio, and the weighted median wins. A vote counts by the function's share
 * of the whole, but only up to a cap, and "no change" has a full vote of its own. So neither one hot function
 * nor a crowd of small ones can pass its own growth off as the machine's. The result is the mean of the votes
 * that agree with the median. */
#include "analysis/compare/slowdown.h"

#include <math.h>

static const double largest_vote = 0.2, vote_for_no_change = 0.21;
static const double usual_deviation = 0.03; /* of a function from the machine's pace */

static const double largest_scatter = 0.08;

/* Functions too small to measure vote together. */
static const double smallest_share = 0.01, fewest_samples = 40;

struct voter {
	double mean[SIDES];
	double *by_run[SIDES];
	double votes;
};

struct vote {
	double ratio; /* its logarithm */
	double variance, votes;
};

struct voters {
	struct voter *at;
	size_t count, capacity;
};

struct votes {
	struct vote *at;
	size_t count, capacity;
};

/* Where calls are known, a function that is called more or less often says nothing about the machine. */
static bool may_vote(const struct matched_graph *graph, const struct matched_function *function)
{
	const struct amounts *sides = function->side;
	if (graph->has_calls && fabs(sides[AFTER].calls - sides[BEFORE].calls) > 0.02 * sides[BEFORE].calls)
		return false;
	for (enum side side = 0; side < SIDES; side++)
		if (!matched_has(function, !side) && matched_is_evident(graph, &sides[side]))
			return false;
	return true;
}

static void add_to_voter(struct voter *voter, const struct matched_graph *graph,
			 const struct matched_function *function)
{
	for (enum side side = 0; side < SIDES; side++) {
		if (!voter->by_run[side])
			voter->by_run[side] = allocate_zeroed(graph->runs[side]->list.count, sizeof(double));
		voter->mean[side] += function->side[side].self;
		vector_each (amounts, &function->by_run[side])
			voter->by_run[side][amounts->run] += amounts->self;
	}
}

static struct voters list_voters(const struct matched_graph *graph)
{
	const struct amounts *whole = graph->functions.at[MATCHED_ROOT].side;
	double both = whole[BEFORE].total + whole[AFTER].total;
	double least =
		MAX(both * smallest_share, fewest_samples * (graph->periods[BEFORE] + graph->periods[AFTER]));
	struct voters voters = {0};
	struct voter group = {0};
	vector_each (function, &graph->functions) {
		double weight = function->side[BEFORE].self + function->side[AFTER].self;
		if (weight == 0 || !may_vote(graph, function))
			continue;
		struct voter alone = {0}, *voter = weight >= least ? &alone : &group;
		add_to_voter(voter, graph, function);
		if (voter->mean[BEFORE] + voter->mean[AFTER] >= least) {
			vector_push(&voters, *voter);
			*voter = (struct voter){0};
		}
	}
	if (group.by_run[BEFORE])
		vector_push(&voters, group);
	vector_each (voter, &voters)
		voter->votes = MIN((voter->mean[BEFORE] + voter->mean[AFTER]) / both, largest_vote);
	return voters;
}

static int by_ratio(const void *left, const void *right)
{
	const struct vote *a = left, *b = right;
	return a->ratio != b->ratio ? COMPARE(a->ratio, b->ratio) : COMPARE(a->votes, b->votes);
}

static double median_of(struct votes *votes)
{
	double left = 0;
	vector_sort(votes, by_ratio);
	vector_each (vote, votes)
		left += vote->votes / 2;
	vector_each (vote, votes)
		if ((left -= vote->votes) <= 0)
			return vote->ratio;
	return 0;
}

/* How far the votes lie from `ratio`, beyond their own variance. It is a median again, so that the few
 * functions that really changed do not count, and it takes a crowd to tell. */
static double scatter_of(const struct votes *votes, double ratio)
{
	enum { FEWEST_VOTES = 6 };
	static const double median_square = 0.455;	      /* of a standard normal variable */
	double chance = 1 + 2.5 / sqrt((double)votes->count); /* by which such a median is often too high */
	struct votes squares = {0};
	vector_each (vote, votes) {
		double square = (vote->ratio - ratio) * (vote->ratio - ratio);
		if (vote->variance != 0)
			vector_push(&squares, (struct vote){square / median_square - chance * vote->variance,
							    .votes = MIN(vote->votes, largest_vote / 2)});
	}
	double scatter = squares.count >= FEWEST_VOTES ? median_of(&squares) : 0;
	vector_free(&squares);
	return MIN(MAX(scatter, 0), largest_scatter * largest_scatter);
}

struct consensus {
	double ratio, variance, scatter;
};

/* The mean of the votes that agree with the median. A vote without a variance only helps to choose the
 * median. */
static struct consensus consensus_of(struct votes *votes)
{
	static const double most_deviations = 2.5;
	double median = median_of(votes), scatter = scatter_of(votes, median), sum = 0, precision = 0;
	vector_each (vote, votes) {
		double variance = vote->variance + scatter;
		if (vote->variance != 0 && fabs(vote->ratio - median) <= most_deviations * sqrt(variance)) {
			sum += vote->ratio / variance;
			precision += 1 / variance;
		}
	}
	if (precision == 0)
		return (struct consensus){0};
	return (struct consensus){sum / precision, 1 / precision, scatter_of(votes, sum / precision)};
}

static double variance_in_run(double weight, double period)
{
	return period / weight + usual_deviation * usual_deviation;
}

static double slowdown_of_run(const struct voters *voters, enum side side, size_t run, double period)
{
	struct votes votes = {0};
	vector_each (voter, voters)
		if (voter->by_run[side][run] != 0)
			vector_push(&votes,
				    (struct vote){log(voter->by_run[side][run] / voter->mean[side]),
						  variance_in_run(voter->mean[side], period), voter->votes});
	double ratio = consensus_of(&votes).ratio;
	vector_free(&votes);
	return exp(ratio);
}

static void compare_sides(struct slowdown *slowdown, const struct matched_graph *graph,
			  const struct voters *voters)
{
	struct votes votes = {0};
	vector_push(&votes, (struct vote){.votes = vote_for_no_change});
	vector_each (voter, voters) {
		if (voter->mean[BEFORE] == 0 || voter->mean[AFTER] == 0)
			continue;
		struct vote vote = {log(voter->mean[AFTER] / voter->mean[BEFORE]), .votes = voter->votes};
		for (enum side side = 0; side < SIDES; side++)
			vote.variance += variance_in_run(voter->mean[side], graph->periods[side]) /
					 (double)graph->runs[side]->list.count;
		vector_push(&votes, vote);
	}
	struct consensus consensus = consensus_of(&votes);
	slowdown->factor = exp(consensus.ratio);
	slowdown->variance = consensus.variance;
	slowdown->scatter = consensus.scatter;
	vector_free(&votes);
}

struct slowdown slowdown_estimate(const struct matched_graph *graph)
{
	struct slowdown slowdown = slowdown_none(graph);
	struct voters voters = list_voters(graph);
	compare_sides(&slowdown, graph, &voters);
	for (enum side side = 0; side < SIDES; side++) {
		for (size_t run = 0; run < graph->runs[side]->list.count; run++)
			slowdown.by_run[side][run] =
				slowdown_of_run(&voters, side, run, graph->periods[side]);
		vector_each (voter, &voters)
			free(voter->by_run[side]);
	}
	vector_free(&voters);
	return slowdown;
}

struct slowdown slowdown_none(const struct matched_graph *graph)
{
	struct slowdown slowdown = {.factor = 1};
	for (enum side side = 0; side < SIDES; side++) {
		slowdown.by_run[side] = allocate_zeroed(graph->runs[side]->list.count, sizeof(double));
		for (size_t run = 0; run < graph->runs[side]->list.count; run++)
			slowdown.by_run[side][run] = 1;
	}
	return slowdown;
}

void slowdown_free(struct slowdown *slowdown)
{
	free(slowdown->by_run[BEFORE]);
	free(slowdown->by_run[AFTER]);
}
