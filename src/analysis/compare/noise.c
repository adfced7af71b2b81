/* A weight has two kinds of noise. Sampling makes it a Poisson count of periods. Caches, neighbours and the
 * JIT make it vary from run to run by some share of itself, the spread. That is measured where there are
 * several runs, and blended with a usual value, since a few runs can agree by chance and a single one shows
 * nothing.
 *
 * Such a variance is that of the negative binomial distribution, which asinh makes constant. Bounds are
 * worked out on that scale, with Student's t.
 *
 * A busy machine does not slow all code alike: a neighbour takes much from a function that waits for the
 * cache, and little from a chain of multiplications. So a weight is taken to go with the machine's slowdown
 * to some power, its sensitivity. That is 1, as far as the runs of each side do not show otherwise. */
#include "analysis/compare/noise.h"

#include "analysis/compare/waits.h"

#include <math.h>

/* Standard deviations from run to run, as they are assumed until runs show otherwise. */
static const double usual_for_function = 0.02, usual_for_wait = 0.05, usual_for_whole = 0.05,
		    usual_for_counts = 0.01;

/* A small function often runs in one short stretch, and a moment's disturbance then falls on it alone. This
 * is the standard deviation of that, as a share of the whole. */
static const double usual_disturbance = 0.004;

/* How much the assumed deviation counts beside the measured one: as a number of runs in their mean, and in
 * the degrees of freedom. */
enum { USUAL_VALUE_RUNS = 2, USUAL_VALUE_DEGREES = 20 };

/* The weight "samples" counts as time too, since perf record samples at a fixed rate unless told otherwise.
 */
static bool depends_on_machine(const struct runs *runs)
{
	if (runs->weight == WEIGHT_PERIOD)
		return runs->is_event_a_clock || (runs->event && strstr(runs->event, "cycles"));
	return runs->weight == WEIGHT_SAMPLES || weight_is_time(runs->weight);
}

/* Whether some run has its weight mostly in other functions than the first. */
static bool are_unlike(const struct noise *noise, enum side side)
{
	static const double least_overlap = 0.3, fewest_samples = 100;
	const struct matched_graph *graph = noise->graph;
	const struct amounts_in_run *wholes = graph->functions.at[MATCHED_ROOT].by_run[side].at;
	size_t count = graph->runs[side]->list.count;
	AUTO_FREE double *overlaps = allocate_zeroed(count, sizeof *overlaps);
	vector_each (function, &graph->functions) {
		const struct amounts_in_run *first = function->by_run[side].at;
		vector_each (other, &function->by_run[side])
			if (first->run == 0 && first->self != 0 && other->self != 0)
				overlaps[other->run] += MIN(first->self / wholes[0].total,
							    other->self / wholes[other->run].total);
	}
	for (size_t run = 1; run < count; run++)
		if (overlaps[run] < least_overlap &&
		    MIN(wholes[0].total, wholes[run].total) > fewest_samples * noise->graph->periods[side])
			return true;
	return false;
}

void noise_init(struct noise *noise, struct matched_graph *graph)
{
	enum weight weight = graph->runs[AFTER]->weight;
	*noise = (struct noise){graph, .depends_on_machine = depends_on_machine(graph->runs[AFTER])};

	noise->has_unlike_runs = are_unlike(noise, BEFORE) || are_unlike(noise, AFTER);

	/* A sleep is no shorter on a faster machine, and would seem to have grown. */
	noise->slowdown = noise->depends_on_machine && !weight_has_waits(weight) ? slowdown_estimate(graph)
										 : slowdown_none(graph);
	vector_each (function, &graph->functions)
		function->slowdown =
			noise->slowdown.factor == 1 || function == &graph->functions.at[MATCHED_ROOT]
				? 1
				: noise_uncertainty(noise, function, MEASURE_SELF).slowdown;
}

void noise_deinit(struct noise *noise)
{
	slowdown_free(&noise->slowdown);
}

static double period_of(const struct noise *noise, const struct matched_function *function, enum side side,
			enum measure measure)
{
	const struct amounts *amounts = &function->side[side];
	double weight = measure == MEASURE_SELF ? amounts->self : amounts->total;
	double samples = measure == MEASURE_SELF ? amounts->samples : amounts->total_samples;
	double usual = noise->graph->periods[side];
	if (weight_has_waits(noise->graph->runs[side]->weight) && weight != 0 &&
	    !noise->graph->runs[side]->lacks_stacks)
		return usual * MIN(usual * samples / weight, 1); /* only the time on a CPU is sampled */
	return usual != 0 && samples != 0 ? weight / samples : usual;
}

/* Sums over the runs of both sides, for a regression of the weight on the machine's slowdown. Both are taken
 * relative to the mean of their side. */
struct sums {
	double weight_squares, products, slowdown_squares;
	double sampling; /* the part of `weight_squares` that sampling explains */
	double degrees;
};

static void add_side(struct sums *sums, const struct noise *noise, const struct matched_function *function,
		     enum side side, enum measure measure)
{
	size_t runs = noise->graph->runs[side]->list.count;
	double mean = measure == MEASURE_SELF ? function->side[side].self : function->side[side].total,
	       mean_slowdown = 0;
	if (mean == 0 || runs == 1 || noise->has_unlike_runs)
		return;
	const double *slowdowns = noise->slowdown.by_run[side];
	AUTO_FREE double *weights = allocate_zeroed(runs, sizeof *weights);
	vector_each (amounts, &function->by_run[side])
		weights[amounts->run] = measure == MEASURE_SELF ? amounts->self : amounts->total;
	for (size_t run = 0; run < runs; run++)
		mean_slowdown += slowdowns[run];
	mean_slowdown /= (double)runs;
	for (size_t run = 0; run < runs; run++) {
		double weight = weights[run] / mean - 1;
		double slowdown = measure == MEASURE_WHOLE ? 0 : slowdowns[run] / mean_slowdown - 1;
		sums->weight_squares += weight * weight;
		sums->products += weight * slowdown;
		sums->slowdown_squares += slowdown * slowdown;
	}
	sums->sampling += (double)(runs - 1) * period_of(noise, function, side, measure) / mean;
	sums->degrees += (double)(runs - 1);
}

static double usual_spread(const struct noise *noise, const struct matched_function *function,
			   enum measure measure)
{
	double deviation = measure == MEASURE_WHOLE			     ? usual_for_whole
			   : waits_is_wait(matched_identity(function)->name) ? usual_for_wait
									     : usual_for_function;
	if (!noise->depends_on_machine)
		deviation = noise->graph->periods[AFTER] != 0 ? usual_for_counts : 0;
	return deviation * deviation;
}

static double disturbance_of(const struct noise *noise, const struct matched_function *function,
			     enum measure measure)
{
	static const double most = 0.3;
	const struct amounts *own = function->side, *whole = noise->graph->functions.at[MATCHED_ROOT].side;
	double weight = measure == MEASURE_SELF ? own[BEFORE].self + own[AFTER].self
						: own[BEFORE].total + own[AFTER].total;
	double disturbance = usual_disturbance * (whole[BEFORE].total + whole[AFTER].total);
	double deviation = disturbance < most * weight ? disturbance / weight : most;
	return deviation * deviation;
}

static double squared_residuals(const struct sums *sums, double sensitivity)
{
	return sums->weight_squares - 2 * sensitivity * sums->products +
	       sensitivity * sensitivity * sums->slowdown_squares;
}

/* Fits the sensitivity, starting from 1. Returns the share of its assumed variance that is left after the
 * runs. */
static double fit_sensitivity(const struct sums *sums, double usual, double *sensitivity)
{
	static const double usual_variance = 0.25, most = 2; /* of sensitivities */
	*sensitivity = 1;
	if (sums->slowdown_squares == 0)
		return 1;
	double residuals = squared_residuals(sums, sums->products / sums->slowdown_squares);
	double variance = (residuals + usual + sums->sampling / sums->degrees) / sums->degrees;
	double trust_in_usual = variance / usual_variance;
	double fitted = (sums->products + trust_in_usual) / (sums->slowdown_squares + trust_in_usual);

	/* Chance alone would add noise to every function, so a deviation from 1 is believed only as far as it
	 * is clear. */
	double clarity =
		pow(sums->products - sums->slowdown_squares, 2) / (sums->slowdown_squares * variance);
	double belief = clarity * clarity / (clarity * clarity + 4);
	*sensitivity = MIN(MAX(1 + (fitted - 1) * belief, 0), most);
	return trust_in_usual / (sums->slowdown_squares + trust_in_usual);
}

struct uncertainty noise_uncertainty(const struct noise *noise, const struct matched_function *function,
				     enum measure measure)
{
	struct uncertainty result = {0};
	struct sums sums = {0};
	for (enum side side = 0; side < SIDES; side++) {
		double inverse = 1 / (double)noise->graph->runs[side]->list.count;
		result.inverse_runs += inverse;
		result.period += period_of(noise, function, side, measure) * inverse;
		add_side(&sums, noise, function, side, measure);
	}
	result.period /= result.inverse_runs;
	result.degrees_of_freedom = (double)USUAL_VALUE_DEGREES + sums.degrees;

	double usual = usual_spread(noise, function, measure), usual_runs = usual != 0 ? USUAL_VALUE_RUNS : 0,
	       sensitivity;
	double doubt_left = fit_sensitivity(&sums, usual, &sensitivity);
	result.slowdown = pow(noise->slowdown.factor, sensitivity);
	if (usual != 0 || sums.degrees != 0)
		result.spread =
			(usual * usual_runs + MAX(squared_residuals(&sums, sensitivity) - sums.sampling, 0)) /
			(usual_runs + sums.degrees);
	if (measure != MEASURE_WHOLE && noise->depends_on_machine)
		result.spread += (noise->slowdown.scatter + noise->slowdown.variance) * doubt_left /
					 result.inverse_runs +
				 disturbance_of(noise, function, measure);
	return result;
}

static double normal_quantile(double risk)
{
	enum { HALVINGS = 40 };
	double low = 0, high = 10;
	for (int i = 0; i < HALVINGS; i++) {
		double middle = (low + high) / 2;
		*(erfc(middle / M_SQRT2) / 2 > risk ? &low : &high) = middle;
	}
	return high;
}

/* Student's t, by Wallace's approximation. */
static double deviations_for(const struct uncertainty *uncertainty, double risk)
{
	double normal = normal_quantile(risk), degrees = uncertainty->degrees_of_freedom;
	return sqrt(degrees * expm1(normal * normal / (degrees - 0.5)));
}

/* To the scale on which one run has the variance 1, and back. The added sample keeps small counts from
 * seeming surer than they are. */
static double stabilize(const struct uncertainty *uncertainty, double weight)
{
	double deviation = sqrt(uncertainty->spread);
	return uncertainty->period != 0
		       ? 2 * asinh(deviation * sqrt(weight / uncertainty->period + 1)) / deviation
		       : log(weight) / deviation;
}

static double restore(const struct uncertainty *uncertainty, double value)
{
	double deviation = sqrt(uncertainty->spread);
	if (uncertainty->period == 0)
		return exp(value * deviation);
	double root = sinh(MAX(value, 0) * deviation / 2) / deviation;
	return MAX(root * root - 1, 0) * uncertainty->period;
}

static double bound(const struct uncertainty *uncertainty, double weight, double risk, double direction)
{
	if (uncertainty_is_none(uncertainty))
		return weight;
	double margin = deviations_for(uncertainty, risk) * sqrt(uncertainty->inverse_runs);
	return restore(uncertainty, stabilize(uncertainty, weight) + direction * margin);
}

double uncertainty_lower_bound(const struct uncertainty *uncertainty, double weight, double risk)
{
	return bound(uncertainty, weight, risk, -1);
}

double uncertainty_upper_bound(const struct uncertainty *uncertainty, double weight, double risk)
{
	return bound(uncertainty, weight, risk, 1);
}

double uncertainty_runs_needed(const struct uncertainty *uncertainty, double weight, double larger,
			       double risk)
{
	double ratio = deviations_for(uncertainty, risk) /
		       (stabilize(uncertainty, larger) - stabilize(uncertainty, weight));
	return ceil((double)SIDES * ratio * ratio);
}
