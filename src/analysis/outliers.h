/* Explains why some calls of a function were slow: compares each with the mean of the usual ones, path by
 * path, and gives its excess time to the outermost functions at which the two part. */
#pragma once

#include "analysis/call_profiles.h"
#include "analysis/path_lines.h"

/* In nanoseconds. These are estimates from a sample, so they need not be whole. */
struct excess {
	double more_instructions, slower_instructions, kernel, waiting;
};

static inline double excess_sum(struct excess excess)
{
	return excess.more_instructions + excess.slower_instructions + excess.kernel + excess.waiting;
}

struct slow_cause {
	uint32_t path;
	struct source_place called_at;
	struct source_place reached_from; /* the line of the selected function that leads there */
	struct excess excess;
	double call_count; /* of the slow calls that have it */
	bool is_rare;	   /* usual calls do not take the path at all */
	bool is_main;	   /* of at least one call */

	/* Where the excess goes from there: the end of the heaviest path below, or `path` itself. */
	uint32_t inner_path;
	double inner_share;

	/* If it calls a function more often than usual: that one's path and its entries in a call. Else 0. */
	uint32_t repeated_path;
	double entries, usual_entries;
};

/* Why a slow call is not worth explaining. */
enum incident {
	INCIDENT_NONE,
	INCIDENT_FIRST_CALL, /* a thread's first call sets things up */
	INCIDENT_BINDING,    /* the dynamic loader looks a function up at its first call */
	INCIDENT_INTERRUPT,  /* a brief one */
	INCIDENT_GAP,	     /* what ran is not known */
	INCIDENT_TIMING,     /* the same instructions, and an excess within the error of a trace's clock */
	INCIDENTS,
};

struct slow_call {
	const struct call_profile *profile;
	double weight; /* how many calls it stands for */
	enum incident incident;
	uint32_t main_path; /* of its largest cause */
	const struct slow_cause *cause;
};

struct explanation {
	const struct profiled_function *function;
	uint64_t threshold;
	double excess, call_count; /* of the slow calls that are no incidents */
	double incident_counts[INCIDENTS];
	VECTOR(struct slow_cause) causes; /* largest first */
	VECTOR(struct slow_call) calls;	  /* the slow ones of the sample, longest first */
};

struct explanations {
	struct explanation *at;
	size_t count, capacity;
};

/* One for each profiled function, largest excess first. They point into the profiles. */
struct explanations outliers_explain(const struct call_profiles *);
void explanations_free(struct explanations *);
