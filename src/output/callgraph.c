/* Writes each function that has weight of its own, and below it its callers and theirs, in the layout of
 * FreeBSD's pmcstat -G. The stacks are sorted into groups level by level, so no second tree is built. */
#include "output/format.h"

#include <inttypes.h>

/* A stack, and how far it has been followed from its innermost frame towards its callers. */
struct call_path {
	const char *name, *path;
	uint32_t node;
	uint64_t weight;
};

/* Adjacent paths that have reached the same function. */
struct group {
	struct call_path *first;
	size_t count;
	uint64_t weight, parent_weight;
	unsigned depth;
};

struct callgraph {
	const struct results *results;
	VECTOR(struct group) to_visit;
	const char *last_path;
};

/* Moves the path to a node of the call tree. False if that is no function: the root, or a --group-by frame.
 */
static bool move_to(const struct results *results, struct call_path *call_path, uint32_t index)
{
	const struct call_node *node = &results->tree.nodes.at[index];
	if (!index || (!node->parent && results->settings->grouping != GROUP_BY_NONE))
		return false;
	const struct program *program = function_get(results->functions, node->function)->program;
	*call_path = (struct call_path){function_name(results->functions, node->function),
					program ? program->path : "", index, call_path->weight};
	return true;
}

static int by_name(const void *left, const void *right)
{
	const struct call_path *a = left, *b = right;
	if (a->name != b->name)
		return strcmp(a->name, b->name);
	return a->path != b->path ? strcmp(a->path, b->path) : 0;
}

static int lightest_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	return a->weight != b->weight ? COMPARE(a->weight, b->weight) : by_name(b->first, a->first);
}

static void split(struct callgraph *graph, struct call_path *paths, size_t count, uint64_t weight,
		  unsigned depth)
{
	size_t first = graph->to_visit.count;
	sort_items(paths, count, sizeof *paths, by_name);
	for (size_t i = 0; i < count; i++) {
		if (!i || by_name(&paths[i - 1], &paths[i]))
			vector_push(&graph->to_visit,
				    (struct group){&paths[i], .parent_weight = weight, .depth = depth});
		vector_last(&graph->to_visit).count++;
		vector_last(&graph->to_visit).weight += paths[i].weight;
	}
	if (count)
		sort_items(graph->to_visit.at + first, graph->to_visit.count - first, sizeof(struct group),
			   lightest_first);
}

static void add_line(struct callgraph *graph, struct buffer *out, const struct group *group)
{
	enum { COUNT_WIDTH = 12 };
	int depth = (int)group->depth;
	AUTO_FREE char *count = format_text(" [%" PRIu64 "] ", group->weight);
	if (group->weight == group->parent_weight)
		buffer_printf(out, "%*s100.0%% ", depth, "");
	else
		buffer_printf(out, "%*s%05.2f%% ", depth, "",
			      100 * (double)group->weight / (double)group->parent_weight);
	buffer_printf(out, "%-*s%*s", COUNT_WIDTH, count, depth, "");
	add_printable(out, group->first->name);
	if (*group->first->path && (!depth || strcmp(group->first->path, graph->last_path) != 0)) {
		buffer_add_text(out, " @ ");
		add_printable(out, group->first->path);
	}
	graph->last_path = group->first->path;
	buffer_add_byte(out, '\n');
}

static void visit_all(struct callgraph *graph, struct destination *destination)
{
	const struct results *results = graph->results;
	while (graph->to_visit.count) {
		struct group group = graph->to_visit.at[--graph->to_visit.count];
		add_line(graph, &destination->own.bytes, &group);
		size_t going_on = 0;
		for (size_t i = 0; i < group.count && group.depth + 1 < results->settings->max_depth; i++) {
			struct call_path call_path = group.first[i];
			if (move_to(results, &call_path, results->tree.nodes.at[call_path.node].parent))
				group.first[going_on++] = call_path;
		}
		split(graph, group.first, going_on, group.weight, group.depth + 1);
		if (!graph->to_visit.count || !vector_last(&graph->to_visit).depth)
			buffer_add_byte(&destination->own.bytes, '\n');
		destination_spill(destination);
	}
}

static bool write_callgraph(const struct results *results, struct destination *destination,
			    struct error *error UNUSED)
{
	const struct output_settings *settings = results->settings;
	VECTOR(struct call_path) paths = {0};
	uint64_t whole = 0;
	for (uint32_t i = 0; i < results->tree.nodes.count; i++) {
		struct call_path call_path = {.weight = results->tree.nodes.at[i].weight};
		if (call_path.weight && move_to(results, &call_path, i)) {
			vector_push(&paths, call_path);
			whole += call_path.weight;
		}
	}
	struct buffer *out = &destination->own.bytes;
	buffer_add_text(out, "@ ");
	add_printable(out, settings->event ? settings->event : weight_names[settings->weight]);
	buffer_printf(out, " [%" PRIu64 " %s]\n\n", whole, weight_unit(settings));

	struct callgraph graph = {results, .last_path = ""};
	split(&graph, paths.at, paths.count, whole, 0);
	visit_all(&graph, destination);
	vector_free(&graph.to_visit);
	vector_free(&paths);
	return true;
}

const struct format callgraph_format = {
	.name = "callgraph",
	.purpose = "the callers of each function, as in pmcstat -G",
	.needs = NEEDS_CALL_TREE,
	.write = write_callgraph,
};
