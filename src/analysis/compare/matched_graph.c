#include "analysis/compare/matched_graph.h"

#include "analysis/compare/renames.h"
#include "analysis/compare/waits.h"

/* A node of a run, on the builder's stack while its subtree is added to the graph. */
struct open_node {
	uint32_t node, spelling;
	bool is_merged; /* with its caller, of which it is a clone or a part */
	bool is_tail_call;
	double self, total, samples;
	double tail_calls; /* the part of `total` that a table gives to its caller */
};

struct builder {
	struct matched_graph *graph;
	struct map edges, nodes;
	VECTOR(struct open_node) stack;
	VECTOR(uint32_t) open_edges; /* how often each is on the stack; likewise the next two */
	uint32_t *open_functions, *open_spellings;
	double *spelling_weights;

	enum side side;
	uint32_t run;
};

static uint32_t edge_between(struct builder *builder, uint32_t caller, uint32_t callee)
{
	struct matched_graph *graph = builder->graph;
	struct map_entry *entry = map_put(&builder->edges, caller, callee);
	if (!entry->value) {
		struct matched_function *from = &graph->functions.at[caller],
					*to = &graph->functions.at[callee];
		entry->value = graph->edges.count;
		vector_push(&graph->edges,
			    (struct matched_edge){caller, callee, to->first_edge_in, from->first_edge_out});
		vector_extend_to(&builder->open_edges, graph->edges.count);
		to->first_edge_in = from->first_edge_out = (uint32_t)entry->value;
	}
	return (uint32_t)entry->value;
}

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t function)
{
	struct matched_graph *graph = builder->graph;
	struct map_entry *entry = map_put(&builder->nodes, parent, function);
	if (!entry->value) {
		uint32_t edge = edge_between(builder, graph->nodes.at[parent].function, function);
		entry->value = graph->nodes.count;
		vector_push(&graph->nodes, (struct matched_node){parent, function, edge});
	}
	return (uint32_t)entry->value;
}

static struct amounts_in_run *in_this_run(const struct builder *builder, struct matched_function *function)
{
	__auto_type runs = &function->by_run[builder->side];
	if (!runs->count || vector_last(runs).run != builder->run)
		vector_push(runs, (struct amounts_in_run){builder->run});
	return &vector_last(runs);
}

static void add_own(struct amounts *sum, const struct amounts *own)
{
	sum->self += own->self;
	sum->calls += own->calls;
	sum->samples += own->samples;
}

static void open_node(struct builder *builder, const struct run_node *from)
{
	struct matched_graph *graph = builder->graph;
	const struct open_node *caller = &vector_last(&builder->stack);
	uint32_t index = graph->indices[builder->side][from->function];
	bool is_merged =
		index == graph->nodes.at[caller->node].function && from->function != caller->spelling;
	struct open_node open = {is_merged ? caller->node : child_of(builder, caller->node, index),
				 from->function, is_merged, from->is_tail_call};
	open.self = (double)from->self;
	open.total = open.self + (double)from->callees;
	open.samples = (double)from->samples;
	vector_push(&builder->stack, open);

	struct matched_node *node = &graph->nodes.at[open.node];
	struct matched_function *function = &graph->functions.at[index];
	bool counts_calls = !is_merged || !graph->has_stacks; /* a table cannot leave such calls out */
	struct amounts own = {open.self, counts_calls ? (double)from->calls : 0, open.samples};
	node->self[builder->side] += open.self;
	add_own(&function->side[builder->side], &own);
	add_own(&graph->edges.at[node->edge].side[builder->side], &own);
	function->side[builder->side].callees -= open.self;
	in_this_run(builder, function)->self += open.self;
	builder->spelling_weights[from->function] += open.self + 1;
	builder->open_functions[index]++;
	builder->open_edges.at[node->edge]++;
	builder->open_spellings[from->function]++;
}

static void add_total(struct amounts *sum, const struct open_node *open)
{
	sum->total += open->total;
	sum->total_samples += open->samples;
}

static void close_node(struct builder *builder)
{
	struct matched_graph *graph = builder->graph;
	const struct open_node *open = &builder->stack.at[--builder->stack.count];
	struct open_node *caller = &vector_last(&builder->stack);
	const struct matched_node *node = &graph->nodes.at[open->node];
	struct matched_function *function = &graph->functions.at[node->function];
	if (!--builder->open_functions[node->function]) {
		add_total(&function->side[builder->side], open);
		in_this_run(builder, function)->total += open->total;
	}
	if (!--builder->open_edges.at[node->edge])
		add_total(&graph->edges.at[node->edge].side[builder->side], open);
	if (!--builder->open_spellings[open->spelling])
		function->side[builder->side].callees += open->total - open->tail_calls;
	caller->total += open->total;
	caller->samples += open->samples;
	caller->tail_calls += open->is_tail_call ? open->total : 0;
}

static void add_run(struct builder *builder, const struct run *run)
{
	builder->stack.count = 0;
	vector_push(&builder->stack, (struct open_node){MATCHED_ROOT});
	double whole = 0;
	vector_each (node, &run->nodes) {
		while (builder->stack.count > node->depth + 1)
			close_node(builder);
		open_node(builder, node);
		whole += (double)node->self;
	}
	while (builder->stack.count > 1)
		close_node(builder);
	struct matched_function *root = &builder->graph->functions.at[MATCHED_ROOT];
	builder->stack.at[0].total = in_this_run(builder, root)->total = whole;
	add_total(&root->side[builder->side], &builder->stack.at[0]);
}

static void divide(struct amounts *sum, double runs)
{
	*sum = (struct amounts){sum->self / runs,  sum->calls / runs,	      sum->samples / runs,
				sum->total / runs, sum->total_samples / runs, sum->callees / runs};
}

/* Sums are divided only at the end, so that equal runs have exactly their own weight as their mean. */
static void take_means(struct matched_graph *graph, enum side side)
{
	double runs = (double)MAX(graph->runs[side]->list.count, 1);
	vector_each (function, &graph->functions)
		divide(&function->side[side], runs);
	for (uint32_t i = 1; i < graph->edges.count; i++) {
		struct matched_edge *edge = &graph->edges.at[i];
		uint32_t *heaviest = &graph->functions.at[edge->callee].heaviest_edge[side];
		divide(&edge->side[side], runs);
		if (edge->caller != edge->callee &&
		    edge->side[side].total > graph->edges.at[*heaviest].side[side].total)
			*heaviest = i;
	}
	for (size_t i = graph->nodes.count; --i > MATCHED_ROOT;) {
		struct matched_node *node = &graph->nodes.at[i];
		node->self[side] /= runs;
		node->total[side] += node->self[side];
		graph->nodes.at[node->parent].total[side] += node->total[side];
	}
}

static void choose_spellings(struct matched_graph *graph, enum side side, const double *weights)
{
	AUTO_FREE double *heaviest = allocate_zeroed(graph->functions.count, sizeof *heaviest);
	for (size_t i = 0; i < graph->runs[side]->functions.count; i++) {
		uint32_t index = graph->indices[side][i];
		if (weights[i] > heaviest[index]) {
			heaviest[index] = weights[i];
			graph->functions.at[index].identity[side] = graph->identities[side][i];
		}
	}
}

static void add_side(struct builder *builder, enum side side)
{
	const struct runs *runs = builder->graph->runs[side];
	AUTO_FREE uint32_t *open_spellings = allocate_zeroed(runs->functions.count, sizeof *open_spellings);
	AUTO_FREE double *weights = allocate_zeroed(runs->functions.count, sizeof *weights);
	builder->open_spellings = open_spellings;
	builder->spelling_weights = weights;
	builder->side = side;
	for (builder->run = 0; builder->run < runs->list.count; builder->run++)
		add_run(builder, &runs->list.at[builder->run]);
	take_means(builder->graph, side);
	choose_spellings(builder->graph, side, weights);
}

static void clear(struct matched_graph *graph)
{
	vector_each (function, &graph->functions) {
		vector_free(&function->by_run[BEFORE]);
		vector_free(&function->by_run[AFTER]);
		*function = (struct matched_function){0};
	}
	graph->edges.count = graph->nodes.count = 0;
}

static void fill(struct matched_graph *graph)
{
	struct builder builder = {graph};
	vector_extend_to(&graph->edges, 1);
	vector_extend_to(&graph->nodes, 1);
	builder.open_functions = allocate_zeroed(graph->functions.count, sizeof *builder.open_functions);
	add_side(&builder, BEFORE);
	add_side(&builder, AFTER);
	free(builder.open_functions);
	vector_free(&builder.open_edges);
	vector_free(&builder.stack);
	map_free(&builder.edges);
	map_free(&builder.nodes);
}

static bool *find_used(const struct runs *runs)
{
	bool *is_used = allocate_zeroed(runs->functions.count, sizeof *is_used);
	vector_each (run, &runs->list)
		vector_each (node, &run->nodes)
			is_used[node->function] = true;
	return is_used;
}

static void match_identities(struct matched_graph *graph)
{
	struct map by_identity = {0};
	for (enum side side = 0; side < SIDES; side++) {
		size_t count = graph->runs[side]->functions.count;
		AUTO_FREE bool *is_used = find_used(graph->runs[side]);
		graph->identities[side] = allocate_zeroed(count, sizeof(struct identity));
		graph->indices[side] = allocate_zeroed(count, sizeof(uint32_t));
		for (size_t i = 0; i < count; i++) {
			if (!is_used[i])
				continue;
			struct identity *identity = &graph->identities[side][i];
			*identity = identity_of(&graph->names, &graph->runs[side]->functions.at[i],
						graph->has_stacks);
			struct map_entry *entry = map_put(&by_identity, (uintptr_t)identity->name,
							  (uintptr_t)identity->program);
			entry->value = entry->value ?: by_identity.count;
			graph->indices[side][i] = (uint32_t)entry->value;
		}
	}
	vector_extend_to(&graph->functions, by_identity.count + 1);
	map_free(&by_identity);
}

/* Numbers the functions anew, without those that have a successor. */
static void join_with_successors(struct matched_graph *graph, const uint32_t *successors)
{
	AUTO_FREE uint32_t *numbers = allocate_zeroed(graph->functions.count, sizeof *numbers);
	uint32_t count = 0;
	for (size_t i = 0; i < graph->functions.count; i++)
		numbers[i] = successors[i] ? 0 : count++;
	graph->functions.count = count;
	for (enum side side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < graph->runs[side]->functions.count; i++) {
			uint32_t *index = &graph->indices[side][i];
			*index = numbers[successors[*index] ?: *index];
		}
	}
}

void matched_graph_build(struct matched_graph *graph, const struct runs *before, const struct runs *after)
{
	*graph = (struct matched_graph){.runs = {before, after},
					.has_calls = before->has_calls && after->has_calls,
					.has_stacks = !before->lacks_stacks && !after->lacks_stacks};
	for (enum side side = 0; side < SIDES && graph->has_stacks; side++)
		graph->runs[side] = waits_part_by_caller(graph->runs[side], &graph->parted[side]);
	graph->periods[AFTER] = runs_period(after, 0);
	graph->periods[BEFORE] = runs_period(before, graph->periods[AFTER]);
	match_identities(graph);
	fill(graph);

	AUTO_FREE uint32_t *successors = allocate_zeroed(graph->functions.count, sizeof *successors);
	if (!renames_find(graph, successors))
		return;
	clear(graph);
	join_with_successors(graph, successors);
	fill(graph);
}

void matched_graph_free(struct matched_graph *graph)
{
	clear(graph);
	vector_free(&graph->functions);
	vector_free(&graph->edges);
	vector_free(&graph->nodes);
	for (enum side side = 0; side < SIDES; side++) {
		free(graph->identities[side]);
		free(graph->indices[side]);
		runs_free(&graph->parted[side]);
	}
	names_free(&graph->names);
}
