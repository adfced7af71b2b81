#include "output/flamegraph_changes.h"

#include "analysis/compare/wording.h"

#include <math.h>
#include <stdio.h>

struct drawn_node {
	uint32_t parent, index;
	const struct identity *identity;
};

struct layout {
	const struct comparison *comparison;
	struct changed_frames frames;
	double least;
};

static int by_parent_then_name(const void *left, const void *right)
{
	const struct drawn_node *a = left, *b = right;
	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return strcmp(a->identity->shown_name, b->identity->shown_name)	 ?: strcmp(a->identity->program, b->identity->program) ?: COMPARE(a->index, b->index);
}

static int64_t signed_weight(double weight)
{
	return (int64_t)round(MIN(MAX(weight, -0x1p62), 0x1p62));
}

static struct changed_frame frame_of(const struct layout *layout, const struct drawn_node *drawn,
				     const double *widths, bool is_gone)
{
	const struct comparison *comparison = layout->comparison;
	const struct matched_node *node = &comparison->graph.nodes.at[drawn->index];
	struct changed_frame frame = {drawn->identity,
				      .total = (uint64_t)signed_weight(floor(widths[drawn->index])),
				      .is_gone = is_gone};
	frame.before = comparison->graph.has_stacks ? signed_weight(node->total[BEFORE]) : -1;
	if (!is_gone) {
		frame.self = rounded(node->self[AFTER]);
		frame.growth = signed_weight(comparison->growth_below[drawn->index]);
	} else if (node->total[AFTER] == 0) { /* the others are only its callers */
		frame.growth = -(int64_t)frame.total;
	}
	return frame;
}

static void add_tree(struct layout *layout, const double *widths, bool is_gone)
{
	const struct matched_graph *graph = &layout->comparison->graph;
	VECTOR(struct drawn_node) nodes = {0};
	for (uint32_t i = 1; i < graph->nodes.count; i++)
		if (widths[i] >= layout->least)
			vector_push(
				&nodes,
				(struct drawn_node){
					graph->nodes.at[i].parent, i,
					matched_identity(&graph->functions.at[graph->nodes.at[i].function])});
	vector_sort(&nodes, by_parent_then_name);

	VECTOR(size_t) path = {0}; /* the place in `nodes` at each depth */
	vector_push(&path, 0);
	while (path.count && nodes.count) {
		size_t at = vector_last(&path);
		uint32_t parent = path.count > 1 ? nodes.at[path.at[path.count - 2] - 1].index : MATCHED_ROOT;
		if (at == nodes.count || nodes.at[at].parent != parent) {
			path.count--;
			continue;
		}
		vector_push(&layout->frames, frame_of(layout, &nodes.at[at], widths, is_gone));
		vector_last(&layout->frames).depth = (uint32_t)path.count - 1 + is_gone;
		vector_last(&path)++;
		size_t first_child = count_while(i, nodes.count, nodes.at[i].parent < nodes.at[at].index);
		vector_push(&path, first_child);
	}
	vector_free(&path);
	vector_free(&nodes);
}

/* By node: the weight lost in the stacks at and below it that no longer occur. */
static double *find_losses(const struct comparison *comparison)
{
	const struct matched_graph *graph = &comparison->graph;
	double *lost = allocate_zeroed(graph->nodes.count, sizeof *lost);
	for (size_t i = graph->nodes.count; --i > MATCHED_ROOT;) {
		if (graph->nodes.at[i].total[AFTER] == 0)
			lost[i] = MAX(-comparison->growth_below[i], lost[i]);
		lost[graph->nodes.at[i].parent] += lost[i];
	}
	return lost;
}

static double least_width(const double *widths, size_t count, size_t most)
{
	for (double least = 1;; least *= 2) { /* NOLINT(cert-flp30-c): powers of two are exact */
		size_t wide_enough = 0;
		for (size_t i = 0; i < count; i++)
			wide_enough += widths[i] >= least;
		if (wide_enough <= most)
			return least;
	}
}

struct changed_frames changed_frames_of(const struct comparison *comparison, size_t most, uint64_t *least)
{
	static const struct identity gone = {"[gone]", "", "[gone]"};
	size_t count = comparison->graph.nodes.count;
	AUTO_FREE double *totals = allocate_zeroed(count, sizeof *totals);
	AUTO_FREE double *lost = find_losses(comparison);
	for (size_t i = 0; i < count; i++)
		totals[i] = comparison->graph.nodes.at[i].total[AFTER];
	struct layout layout = {
		comparison, .least = MAX(least_width(totals, count, most), least_width(lost, count, most))};
	*least = rounded(layout.least);
	add_tree(&layout, totals, false);
	int64_t loss = signed_weight(lost[MATCHED_ROOT]);
	if (loss) {
		vector_push(&layout.frames,
			    (struct changed_frame){&gone, 0, (uint64_t)loss, .growth = -loss, -1, true});
		add_tree(&layout, lost, true);
	}
	return layout.frames;
}

struct short_text changed_frame_colour(const struct changed_frame *frame)
{
	double growth = (double)frame->growth,
	       larger = MAX((double)frame->total - (frame->is_gone ? 0 : MIN(growth, 0)), 1);
	double depth = sqrt(MIN(fabs(growth) / larger, 1));
	struct short_text colour = {"#e2e2e2"};
	if (depth >= 0.1)
		snprintf(colour.text, sizeof colour.text, "hsl(%d,85%%,%.0f%%)", growth > 0 ? 4 : 212,
			 92 - 30 * depth);
	return colour;
}
