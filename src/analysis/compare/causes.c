#include "analysis/compare/causes.h"

#include <math.h>

static double excess(const struct causes *causes, double before, double after, enum side heavier)
{
	double growth = after - before * causes->slowdown;
	return heavier == AFTER ? growth : -growth;
}

/* A table has no tree to compare with, so the heaviest path of the runs now is shown. */
static double excess_of_node(const struct causes *causes, const struct matched_node *node, enum side heavier)
{
	return causes->graph->has_stacks ? excess(causes, node->total[BEFORE], node->total[AFTER], heavier)
					 : node->total[AFTER];
}

void causes_init(struct causes *causes, const struct matched_graph *graph, double slowdown)
{
	*causes = (struct causes){graph, slowdown};
	for (enum side side = 0; side < SIDES; side++) {
		uint32_t *clearest = causes->clearest_nodes[side] =
			allocate_zeroed(graph->edges.count, sizeof *clearest);
		for (uint32_t i = 1; i < graph->nodes.count; i++) {
			uint32_t *best = &clearest[graph->nodes.at[i].edge];
			if (!*best || excess_of_node(causes, &graph->nodes.at[i], side) >
					      excess_of_node(causes, &graph->nodes.at[*best], side))
				*best = i;
		}
	}
}

void causes_deinit(struct causes *causes)
{
	free(causes->clearest_nodes[BEFORE]);
	free(causes->clearest_nodes[AFTER]);
}

/* The edge into a function that has most of its change. */
static uint32_t clearest_edge(const struct causes *causes, const struct matched_function *function,
			      enum side heavier)
{
	const struct matched_graph *graph = causes->graph;
	uint32_t best = function->heaviest_edge[matched_has(function, AFTER)] ?: function->first_edge_in;
	double most = 0;
	for (uint32_t i = function->first_edge_in; i && graph->has_stacks; i = graph->edges.at[i].next_in) {
		const struct matched_edge *edge = &graph->edges.at[i];
		double own = excess(causes, edge->side[BEFORE].total, edge->side[AFTER].total, heavier);
		if (own > most && edge->caller != edge->callee) {
			most = own;
			best = i;
		}
	}
	return best;
}

/* The logarithm of the heavier side's amount over the other's. An amount of 0 counts as a very small one. */
static double log_ratio(double before, double after, enum side heavier)
{
	static const double next_to_nothing = 0.01;
	double ratio = log((after + next_to_nothing) / (before + next_to_nothing));
	return heavier == AFTER ? ratio : -ratio;
}

static double log_ratio_of_calls(const struct amounts sides[SIDES], enum side heavier)
{
	return log_ratio(sides[BEFORE].calls, sides[AFTER].calls, heavier);
}

/* Whether calls along the edge changed mainly because those of the caller did. The calls of many functions
 * taken as one explain nothing. */
static bool follows_caller(const struct matched_graph *graph, const struct matched_edge *edge,
			   enum side heavier)
{
	if (edge->caller == MATCHED_ROOT ||
	    strcmp(matched_identity(&graph->functions.at[edge->caller])->name, UNNAMED_FUNCTIONS) == 0)
		return false;
	const struct amounts *caller = graph->functions.at[edge->caller].side;
	const struct amounts *calls = graph->has_stacks ? edge->side : graph->functions.at[edge->callee].side;
	double own = log_ratio_of_calls(calls, heavier), callers = log_ratio_of_calls(caller, heavier);
	return callers > 0 && (caller[!heavier].calls == 0 || callers > own / 2);
}

static struct cause trace_calls(const struct causes *causes, uint32_t edge_index, enum side heavier)
{
	enum { MOST_STEPS = 100 }; /* functions that call each other would lead in a circle */
	const struct matched_graph *graph = causes->graph;
	for (int i = 0; i < MOST_STEPS && follows_caller(graph, &graph->edges.at[edge_index], heavier); i++)
		edge_index = clearest_edge(causes, &graph->functions.at[graph->edges.at[edge_index].caller],
					   heavier);
	const struct matched_edge *edge = &graph->edges.at[edge_index];
	const struct matched_function *callee = &graph->functions.at[edge->callee];
	bool names_caller = graph->has_stacks && edge->caller != MATCHED_ROOT &&
			    log_ratio_of_calls(edge->side, heavier) > 0;
	const struct amounts *sides = names_caller ? edge->side : callee->side;
	return (struct cause){CAUSE_CALL_COUNT,
			      names_caller ? &graph->functions.at[edge->caller] : NULL,
			      callee,
			      {sides[BEFORE].calls, sides[AFTER].calls},
			      causes->clearest_nodes[heavier][edge_index]};
}

struct cause causes_find(const struct causes *causes, uint32_t index, enum side heavier, double expected,
			 double measured)
{
	const struct matched_graph *graph = causes->graph;
	const struct matched_function *function = &graph->functions.at[index];
	const struct amounts *sides = function->side;
	uint32_t edge = clearest_edge(causes, function, heavier);
	struct cause cause = {CAUSE_UNKNOWN,
			      NULL,
			      function,
			      {sides[BEFORE].calls, sides[AFTER].calls},
			      causes->clearest_nodes[heavier][edge]};
	if (!graph->has_calls || sides[heavier].calls == 0)
		return cause;
	if (sides[!heavier].calls == 0 ||
	    log_ratio_of_calls(sides, heavier) > log_ratio(expected, measured, heavier) / 2)
		return trace_calls(causes, edge, heavier);
	cause.kind = CAUSE_CALL_COST;
	return cause;
}

struct cause causes_locate(const struct causes *causes, uint32_t index)
{
	const struct matched_function *function = &causes->graph->functions.at[index];
	enum side side = matched_has(function, AFTER) ? AFTER : BEFORE;
	uint32_t edge = function->heaviest_edge[side] ?: function->first_edge_in;
	return (struct cause){CAUSE_UNKNOWN, NULL, function, .node = causes->clearest_nodes[side][edge]};
}
