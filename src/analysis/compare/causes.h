/* Where a change starts, and whether it is in the number of calls or in what each costs. */
#pragma once

#include "analysis/compare/matched_graph.h"

enum cause_kind {
	CAUSE_UNKNOWN, /* samples show no calls */
	CAUSE_CALL_COUNT,
	CAUSE_CALL_COST,
};

struct cause {
	enum cause_kind kind;
	const struct matched_function *caller; /* NULL unless the calls are those from one function */
	const struct matched_function
		*callee; /* the changed function, or one above it where the change starts */
	double calls[SIDES];
	uint32_t node; /* of the callee, on the path where it changed most */
};

struct causes {
	const struct matched_graph *graph;
	double slowdown;
	uint32_t *clearest_nodes[SIDES]; /* by edge: the node that most outweighs the other side */
};

void causes_init(struct causes *, const struct matched_graph *, double slowdown);
void causes_deinit(struct causes *);

/* `index` is that of a function. `heavier` is AFTER for growth, and BEFORE for shrinking. */
struct cause causes_find(const struct causes *, uint32_t index, enum side heavier, double expected,
			 double measured);

/* Only the place, for a function whose work has moved. */
struct cause causes_locate(const struct causes *, uint32_t index);
