/* This is a flow problem. Functions that shrank are the sources, and those that grew the sinks. Work can flow
 * up a call that is gone (inlining), and down a call that is new (outlining), as much as ran below that call.
 * A chain of these covers several levels at once, and one callee that replaces another. Between two functions
 * whose calls are as they were nothing can flow, so one's gain does not excuse the other's loss.
 *
 * A function may be inlined at only some of a caller's sites, which leaves fewer calls. Such flows go only
 * straight up or straight down. Otherwise "calls a() less and b() more" would pass for a move.
 *
 * A table has no calls between functions, so only those of the runs now are known. All inlining then goes
 * through one hub, from the functions that lost calls to those that lost weight below them. */
#include "analysis/compare/moves.h"

#include "analysis/compare/waits.h"

#include <math.h>

/* Growth is explained only in functions that have this much of the whole, which bounds the work. */
static const double least_share = 0.0005;

enum arc_kind { ARC_UP = 1 << 0, ARC_DOWN = 1 << 1, ARC_PARTLY_UP = 1 << 2, ARC_PARTLY_DOWN = 1 << 3 };

struct arc {
	uint32_t from, to, next; /* the next into the same vertex */
	enum arc_kind kind;
	double room;
};

/* A function or a hub. */
struct vertex {
	double growth; /* that is not explained yet; below zero in a source */
	uint32_t first_arc;
	uint32_t search, arc_to_sink; /* the last search that came here, and its way back */
};

struct network {
	struct matched_graph *graph;
	double slowdown;
	VECTOR(struct vertex) vertices;
	VECTOR(struct arc) arcs; /* 0 stands for none */
	VECTOR(uint32_t) queue;
	uint32_t search;
	size_t steps_left;
};

static void add_arc(struct network *network, uint32_t from, uint32_t to, enum arc_kind kind, double room)
{
	if (room <= 0 || from == to)
		return;
	vector_push(&network->arcs, (struct arc){from, to, network->vertices.at[to].first_arc, kind, room});
	network->vertices.at[to].first_arc = (uint32_t)network->arcs.count - 1;
}

static bool is_only_on(const struct matched_graph *graph, const struct amounts sides[SIDES], enum side side)
{
	return matched_is_evident(graph, &sides[side]) && sides[!side].total == 0 &&
	       (!graph->has_calls || sides[side].calls != 0);
}

/* Whether its old callers only gave way to new ones, as when a caller is inlined. Its own work then stays. */
static bool has_only_changed_callers(const struct matched_graph *graph, const struct matched_function *callee)
{
	double lost_on[SIDES] = {0};
	for (uint32_t i = callee->first_edge_in; i; i = graph->edges.at[i].next_in) {
		const struct amounts *sides = graph->edges.at[i].side;
		for (enum side side = 0; side < SIDES; side++)
			if (is_only_on(graph, sides, side))
				lost_on[side] += graph->has_calls ? sides[side].calls : sides[side].total;
	}
	return MIN(lost_on[BEFORE], lost_on[AFTER]) >
	       MAX(lost_on[BEFORE], lost_on[AFTER]) * (graph->has_calls ? 0.98 : 0.25);
}

/* The weight of the calls that `side` has more of. */
static double weight_of_surplus(const struct amounts sides[SIDES], enum side side)
{
	return sides[side].calls > sides[!side].calls
		       ? sides[side].total * (1 - sides[!side].calls / sides[side].calls)
		       : 0;
}

static bool is_renamed(const struct matched_function *function)
{
	return matched_has(function, BEFORE) && matched_has(function, AFTER) &&
	       function->identity[BEFORE].name != function->identity[AFTER].name;
}

static void add_arcs_of_edge(struct network *network, const struct matched_edge *edge)
{
	const struct matched_graph *graph = network->graph;
	const struct amounts *sides = edge->side;
	bool is_guess =
		is_renamed(&graph->functions.at[edge->callee]); /* it may as well have been split or joined */
	if (is_guess || is_only_on(graph, sides, BEFORE))
		add_arc(network, edge->callee, edge->caller, ARC_UP, sides[BEFORE].total * network->slowdown);
	if (is_guess || is_only_on(graph, sides, AFTER))
		add_arc(network, edge->caller, edge->callee, ARC_DOWN, sides[AFTER].total);
	if (!graph->has_calls)
		return;
	add_arc(network, edge->callee, edge->caller, ARC_PARTLY_UP,
		weight_of_surplus(sides, BEFORE) * network->slowdown);
	add_arc(network, edge->caller, edge->callee, ARC_PARTLY_DOWN, weight_of_surplus(sides, AFTER));
}

/* Frame pointers skip the caller of a leaf that sets up no frame, so the leaf appears beside it. If the leaf
 * is only on `side`, that caller is known by having callees there, and most of its own weight on the other
 * side. */
static void add_arcs_of_skipped_caller(struct network *network, const struct matched_edge *edge,
				       enum side side)
{
	const struct matched_graph *graph = network->graph;
	const struct amounts *leaf = &edge->side[side];
	if (graph->has_calls || !is_only_on(graph, edge->side, side) || leaf->self < 0.9 * leaf->total ||
	    leaf->self < least_share * graph->functions.at[MATCHED_ROOT].side[side].total)
		return;
	for (uint32_t i = graph->functions.at[edge->caller].first_edge_out; i;
	     i = graph->edges.at[i].next_out) {
		const struct matched_edge *beside = &graph->edges.at[i];
		const struct amounts *sides = beside->side;
		if (sides[side].total <= 2 * sides[side].self || sides[!side].self <= 4 * sides[side].self)
			continue;
		if (side == BEFORE)
			add_arc(network, edge->callee, beside->callee, ARC_UP,
				leaf->self * network->slowdown);
		else
			add_arc(network, beside->callee, edge->callee, ARC_DOWN, leaf->self);
	}
}

static void add_arcs_of_calls(struct network *network)
{
	const struct matched_graph *graph = network->graph;
	vector_each (callee, &graph->functions)
		if (!has_only_changed_callers(graph, callee))
			for (uint32_t i = callee->first_edge_in; i; i = graph->edges.at[i].next_in)
				add_arcs_of_edge(network, &graph->edges.at[i]);
	vector_each (edge, &graph->edges)
		for (enum side side = 0; side < SIDES; side++)
			if (!matched_has(&graph->functions.at[edge->callee], !side))
				add_arcs_of_skipped_caller(network, edge, side);
}

static void add_arcs_from_callers(struct network *network, const struct matched_function *callee)
{
	const struct matched_graph *graph = network->graph;
	double surplus = graph->has_calls ? weight_of_surplus(callee->side, AFTER) : 0;
	for (uint32_t i = callee->first_edge_in; i; i = graph->edges.at[i].next_in) {
		const struct matched_edge *edge = &graph->edges.at[i];
		double weight = edge->side[AFTER].total;
		if (edge->caller == MATCHED_ROOT)
			continue;
		if (!matched_has(callee, BEFORE) || is_renamed(callee))
			add_arc(network, edge->caller, edge->callee, ARC_DOWN, weight);
		else
			add_arc(network, edge->caller, edge->callee, ARC_PARTLY_DOWN, MIN(weight, surplus));
	}
}

/* The root is a second hub, by which a new function can replace any that is gone. */
static void add_arcs_of_table(struct network *network)
{
	const struct matched_graph *graph = network->graph;
	uint32_t hub = (uint32_t)graph->functions.count;
	vector_extend_to(&network->vertices, hub + 1);
	for (uint32_t i = 1; i < graph->functions.count; i++) {
		const struct matched_function *function = &graph->functions.at[i];
		const struct amounts *sides = function->side;
		double before = sides[BEFORE].self * network->slowdown;
		bool is_gone = !matched_has(function, AFTER);
		if (is_gone || is_renamed(function))
			add_arc(network, i, MATCHED_ROOT, ARC_UP, before);
		if (!matched_has(function, BEFORE) || is_renamed(function))
			add_arc(network, MATCHED_ROOT, i, ARC_DOWN, sides[AFTER].self);
		if (is_gone || (graph->has_calls && sides[AFTER].calls < sides[BEFORE].calls))
			add_arc(network, i, hub, ARC_PARTLY_UP, before);
		add_arc(network, hub, i, ARC_PARTLY_UP,
			sides[BEFORE].callees * network->slowdown - sides[AFTER].callees);
		add_arcs_from_callers(network, function);
	}
}

static void note_move(struct matched_function *function, double weight, enum move move, uint32_t partner)
{
	static const double least_part = 0.05; /* a move that explains less would only mislead */
	double growth = function->side[AFTER].self - function->side[BEFORE].self * function->slowdown;
	function->moved += weight;
	if (fabs(weight) > function->partner_weight && fabs(function->moved) > least_part * fabs(growth)) {
		function->partner_weight = fabs(weight);
		function->partner = partner;
		function->move = move;
	}
}

/* Sends as much as it can along the way that the search came. */
static bool send(struct network *network, uint32_t source, uint32_t sink)
{
	struct vertex *vertices = network->vertices.at;
	double weight = MIN(-vertices[source].growth, vertices[sink].growth);
	unsigned kinds = 0;
	for (uint32_t at = source; at != sink && weight > 0; network->steps_left -= !!network->steps_left) {
		const struct arc *arc = &network->arcs.at[vertices[at].arc_to_sink];
		weight = MIN(weight, arc->room);
		kinds |= arc->kind;
		at = arc->to;
	}
	if (weight <= 0)
		return false;
	for (uint32_t at = source; at != sink; at = network->arcs.at[vertices[at].arc_to_sink].to)
		network->arcs.at[vertices[at].arc_to_sink].room -= weight;
	vertices[source].growth += weight;
	vertices[sink].growth -= weight;
	bool goes_up = kinds & (ARC_UP | ARC_PARTLY_UP), goes_down = kinds & (ARC_DOWN | ARC_PARTLY_DOWN);
	enum move move = !goes_down ? MOVE_INLINED : !goes_up ? MOVE_OUTLINED : MOVE_REPLACED;
	note_move(&network->graph->functions.at[source], -weight, move, sink);
	note_move(&network->graph->functions.at[sink], weight, move, source);
	return true;
}

/* Searches breadth first, so the nearest sources give first. Returns whether any did. */
static bool draw_from_sources(struct network *network, uint32_t sink, unsigned kinds, bool only_neighbours)
{
	struct vertex *vertices = network->vertices.at;
	bool has_sent = false;
	network->queue.count = 0;
	vector_push(&network->queue, sink);
	vertices[sink].search = ++network->search;
	for (size_t head = 0; head < (only_neighbours ? 1 : network->queue.count); head++) {
		uint32_t i = vertices[network->queue.at[head]].first_arc;
		for (; i && vertices[sink].growth > 0 && network->steps_left; i = network->arcs.at[i].next) {
			const struct arc *arc = &network->arcs.at[i];
			network->steps_left--;
			if (!(arc->kind & kinds) || arc->room <= 0 ||
			    vertices[arc->from].search == network->search)
				continue;
			vertices[arc->from].search = network->search;
			vertices[arc->from].arc_to_sink = i;
			vector_push(&network->queue, arc->from);
			has_sent |= send(network, arc->from, sink);
		}
	}
	return has_sent;
}

static void explain_growth(struct network *network, unsigned kinds, bool only_neighbours)
{
	const struct matched_graph *graph = network->graph;
	double least = graph->functions.at[MATCHED_ROOT].side[BEFORE].total * least_share;
	for (uint32_t sink = 1; sink < graph->functions.count; sink++)
		while (graph->functions.at[sink].side[AFTER].self >= least &&
		       network->vertices.at[sink].growth > 0 &&
		       draw_from_sources(network, sink, kinds, only_neighbours))
			continue;
}

/* Which variant runs is the CPU's choice, so only a change in the number of calls is the program's. */
static void excuse_variant(struct matched_function *function, struct matched_graph *graph)
{
	const struct amounts *sides = function->side;
	double calls = graph->has_calls && sides[BEFORE].calls != 0 && sides[AFTER].calls != 0
			       ? sides[BEFORE].calls / sides[AFTER].calls
			       : 1;
	function->moved = sides[AFTER].self * calls - sides[BEFORE].self * function->slowdown;
	function->move = MOVE_VARIANT;
	function->partner_weight = INFINITY;
	graph->growth_by_variants += function->moved;
}

/* Notes the moves that a function's names alone show, and returns the growth that is left for a flow to
 * explain. */
static double explain_by_name(struct matched_function *function, struct matched_graph *graph)
{
	const struct identity *before = &function->identity[BEFORE], *after = &function->identity[AFTER];
	double growth = function->side[AFTER].self - function->side[BEFORE].self * function->slowdown;
	bool has_both = before->name && after->name,
	     is_respelled = has_both && before->shown_name != after->shown_name;
	if (waits_is_for_cpu(matched_identity(function)->name)) {
		graph->growth_by_load += function->moved = growth;
		return 0;
	}
	if (is_respelled && before->is_variant && after->is_variant && before->name == after->name) {
		excuse_variant(function, graph);
		return 0;
	}
	if (is_respelled || (has_both && before->program != after->program)) {
		function->move = MOVE_RENAMED;
		function->partner_weight =
			function->side[AFTER].self / 4; /* a smaller move is reported as the rename */
	}
	return growth;
}

void moves_find(struct matched_graph *graph, double slowdown)
{
	enum { MOST_STEPS = 1 << 27 };
	struct network network = {graph, slowdown, .steps_left = MOST_STEPS};
	vector_extend_to(&network.vertices, graph->functions.count);
	for (size_t i = 1; i < graph->functions.count; i++)
		network.vertices.at[i].growth = explain_by_name(&graph->functions.at[i], graph);
	vector_extend_to(&network.arcs, 1);
	if (graph->has_stacks)
		add_arcs_of_calls(&network);
	else
		add_arcs_of_table(&network);
	explain_growth(&network, ARC_UP | ARC_DOWN, true);
	explain_growth(&network, ARC_UP | ARC_DOWN, false);
	explain_growth(&network, ARC_PARTLY_UP, false);
	explain_growth(&network, ARC_PARTLY_DOWN, false);
	vector_free(&network.vertices);
	vector_free(&network.arcs);
	vector_free(&network.queue);
}
