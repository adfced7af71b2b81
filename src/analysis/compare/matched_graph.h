/* Both sides of a comparison in one call graph and one call tree. Every amount is the mean of a side's runs.
 */
#pragma once

#include "analysis/compare/identity.h"

enum side { BEFORE, AFTER, SIDES };

/* The root is the caller of the outermost functions. It is function 0 and node 0, and edge 0 stands for none.
 */
enum { MATCHED_ROOT };

struct amounts {
	double self, calls, samples;
	double total; /* in a recursion, only the outermost call adds to it */
	double total_samples;
	double callees; /* of a function: total less self, as its rows in a table would have it */
};

struct amounts_in_run {
	uint32_t run; /* of its side */
	double self, total;
};

enum move {
	MOVE_NONE,
	MOVE_RENAMED, /* also a clone, or the same name in another program */
	MOVE_VARIANT, /* of an IFUNC */
	MOVE_INLINED, /* from it into `partner`, or from `partner` into it; likewise the next two */
	MOVE_OUTLINED,
	MOVE_REPLACED,
};

struct matched_function {
	struct identity identity[SIDES]; /* of its heaviest spelling; all NULL on a side that lacks it */
	struct amounts side[SIDES];
	VECTOR(struct amounts_in_run) by_run[SIDES]; /* only the runs that have it */
	uint32_t heaviest_edge[SIDES];		     /* from another function */
	uint32_t first_edge_in, first_edge_out;

	double slowdown; /* of its self weight, by the machine; from noise.c */

	/* From moves.c: the weight that it took over from others, less what it handed on. */
	double moved;
	enum move move;
	uint32_t partner;
	double partner_weight;
};

struct matched_edge {
	uint32_t caller, callee;
	uint32_t next_in, next_out; /* of the same callee, and of the same caller */
	struct amounts side[SIDES];
};

struct matched_node {
	uint32_t parent, function, edge;
	double self[SIDES], total[SIDES];
};

struct matched_graph {
	const struct runs *runs[SIDES];
	struct runs parted[SIDES];  /* see waits.h */
	bool has_calls, has_stacks; /* on both sides */
	double periods[SIDES];	    /* the mean weight of a sample; 0 where everything is counted */
	VECTOR(struct matched_function) functions;
	VECTOR(struct matched_edge) edges;
	VECTOR(struct matched_node) nodes; /* parents come before their children */

	/* From moves.c: of other variants of IFUNCs, and of the time spent waiting for a CPU. */
	double growth_by_variants, growth_by_load;

	/* For each side, and each function of its runs. */
	struct identity *identities[SIDES];
	uint32_t *indices[SIDES];
	struct names names;
};

/* Matches functions by their identity, and those that are left by their place in the graph. */
void matched_graph_build(struct matched_graph *, const struct runs *before, const struct runs *after);
void matched_graph_free(struct matched_graph *);

static inline bool matched_has(const struct matched_function *function, enum side side)
{
	return function->identity[side].name;
}

/* How a function is shown: as it is now, unless it is gone. */
static inline const struct identity *matched_identity(const struct matched_function *function)
{
	return &function->identity[matched_has(function, AFTER)];
}

/* A few samples on one side and none on the other are chance. */
static inline bool matched_is_evident(const struct matched_graph *graph, const struct amounts *amounts)
{
	enum { FEWEST_SAMPLES = 5 };
	return amounts->total > 0 &&
	       amounts->total >= (double)FEWEST_SAMPLES * MAX(graph->periods[BEFORE], graph->periods[AFTER]);
}
