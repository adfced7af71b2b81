/* How much slower the machine was in one run than in another, judged by the functions that changed alike. */
#pragma once

#include "analysis/compare/matched_graph.h"

struct slowdown {
	double factor;	       /* of the runs now against the baseline's; below 1 on a faster machine */
	double variance;       /* of that estimate, relative to its square; likewise the next */
	double scatter;	       /* of single functions around it, beyond what sampling explains */
	double *by_run[SIDES]; /* of each run against the mean of its side */
};

struct slowdown slowdown_estimate(const struct matched_graph *);

/* For weights that do not depend on the machine. */
struct slowdown slowdown_none(const struct matched_graph *);
void slowdown_free(struct slowdown *);
