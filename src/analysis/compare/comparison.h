/* What changed since a baseline, and whether a gate lets it pass.
 *
 *     runs -> graph (identity, renames) -> noise (slowdown) -> moves -> changes -> causes
 *
 * Weights are those of one run: the mean of a side's runs. */
#pragma once

#include "analysis/compare/baseline.h"
#include "analysis/compare/causes.h"
#include "analysis/compare/noise.h"

enum change_kind { CHANGE_GREW, CHANGE_SHRANK, CHANGE_NEW, CHANGE_GONE, CHANGE_MOVED, CHANGE_KINDS };
enum { CONFIDENCE_PERCENT = 95 };

extern const char *const change_kind_names[CHANGE_KINDS];

struct change {
	const struct matched_function *function; /* the root, for the whole */
	enum measure measure;
	enum change_kind kind;
	double before, after;
	double expected;    /* `before`, with the work that moved and on the machine of the runs now */
	double least, most; /* bounds of `after`, which are equal where it is exact */
	bool is_significant, fails;
	struct cause cause;
};

/* A change that passes, though the data cannot rule out that it is beyond the threshold. */
struct doubt {
	struct change change; /* its function is NULL if there is none */
	double runs_needed;   /* on each side */
};

struct comparison {
	struct matched_graph graph;
	struct noise noise;
	double most_percent; /* negative without a gate */
	enum gate_scope scope;

	struct change whole;
	VECTOR(struct change) changes; /* largest first, and what only moved last */
	size_t failures;	       /* among these */
	struct doubt doubt;
	double *growth_below; /* by node: its subtree's part in the significant changes, without what moved */
};

/* Both sides must have runs, and must outlive it. */
struct comparison *comparison_new(const struct runs *before, const struct runs *after, double most_percent,
				  enum gate_scope);
void comparison_free(struct comparison *);

static inline bool comparison_fails(const struct comparison *comparison)
{
	return comparison->whole.fails || comparison->failures;
}

/* 0 if `before` is. */
static inline double percent_change(double before, double after)
{
	return before > 0 ? 100 * (after - before) / before : 0;
}
