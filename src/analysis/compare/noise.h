/* How far a measured weight may lie from the true one. */
#pragma once

#include "analysis/compare/slowdown.h"

struct noise {
	const struct matched_graph *graph;

	bool depends_on_machine;
	bool has_unlike_runs; /* they are not repeats of one benchmark, so their spread means nothing */
	struct slowdown slowdown;
};

/* Also sets each function's `slowdown`. */
void noise_init(struct noise *, struct matched_graph *);
void noise_deinit(struct noise *);

enum measure { MEASURE_SELF, MEASURE_TOTAL, MEASURE_WHOLE };

/* One run of true weight w measures it with the variance period * w + spread * w * w. */
struct uncertainty {
	double slowdown; /* of this weight, by the machine */
	double period, spread;
	double degrees_of_freedom; /* with which `spread` is known */
	double inverse_runs;	   /* summed over both sides */
};

struct uncertainty noise_uncertainty(const struct noise *, const struct matched_function *, enum measure);

static inline bool uncertainty_is_none(const struct uncertainty *uncertainty)
{
	return uncertainty->period == 0 && uncertainty->spread == 0;
}

/* What the baseline would have to be, at most or at least, for `weight` to be a chance deviation from it.
 * `risk` is the probability of being wrong. */
double uncertainty_lower_bound(const struct uncertainty *, double weight, double risk);
double uncertainty_upper_bound(const struct uncertainty *, double weight, double risk);

/* How many runs on each side would tell `weight` from `larger`. */
double uncertainty_runs_needed(const struct uncertainty *, double weight, double larger, double risk);
