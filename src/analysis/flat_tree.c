/* Siblings are merged on the way down: an item stands for a group of nodes, and its children come from the
 * children of all of those. So no merged copy of the tree is made, which matters when it has millions of
 * nodes. */
#include "analysis/flat_tree.h"

#include "symbols/program.h"

struct label {
	const char *name, *program;
	function_id function;
};

/* A node that is still to be visited. Those of one group lie together, and have equal ranks and depths. */
struct waiting_node {
	uint32_t rank, depth, node;
};

struct tree_walk {
	const struct call_node *nodes;
	uint64_t *totals;		      /* by node */
	uint32_t *first_child, *next_sibling; /* by node; the root ends a list */
	uint32_t *ranks;		      /* by function: the order of its label */
	VECTOR(struct waiting_node) waiting, children;
};

/* By path, so that the kernels of two boots, or the generated code of two processes, count as one. */
static const char *program_of(const struct call_tree *tree, function_id function, enum merging merging)
{
	const struct program *program = function_get(tree->functions, function)->program;
	if (!program || merging != MERGE_BY_NAME_AND_PROGRAM)
		return "";
	return program_is_generated(program) ? function_program_name(tree->functions, function)
					     : program->path;
}

static int by_label(const void *left, const void *right)
{
	const struct label *a = left, *b = right;
	return a->name != b->name ? strcmp(a->name, b->name) : strcmp(a->program, b->program);
}

static uint32_t *rank_functions(const struct call_tree *tree, enum merging merging)
{
	uint32_t *ranks = allocate_zeroed(tree->functions->count, sizeof *ranks);
	VECTOR(struct label) labels = {0};
	for (size_t i = CALL_TREE_ROOT + 1; i < tree->nodes.count; i++) {
		function_id function = tree->nodes.at[i].function;
		if (!ranks[function])
			vector_push(&labels, (struct label){function_name(tree->functions, function),
							    program_of(tree, function, merging), function});
		ranks[function] = 1;
	}
	vector_sort(&labels, by_label);
	for (size_t i = 1; i < labels.count; i++)
		ranks[labels.at[i].function] =
			ranks[labels.at[i - 1].function] + (by_label(&labels.at[i - 1], &labels.at[i]) != 0);
	vector_free(&labels);
	return ranks;
}

static struct tree_walk walk_init(const struct call_tree *tree, enum merging merging)
{
	size_t count = tree->nodes.count;
	struct tree_walk walk = {tree->nodes.at, allocate_zeroed(count, sizeof *walk.totals),
				 allocate_zeroed(count, sizeof *walk.first_child),
				 allocate_zeroed(count, sizeof *walk.next_sibling),
				 rank_functions(tree, merging)};
	for (uint32_t node = (uint32_t)count; --node > CALL_TREE_ROOT;) {
		uint32_t parent = walk.nodes[node].parent;
		walk.totals[node] += walk.nodes[node].weight;
		walk.totals[parent] += walk.totals[node];
		walk.next_sibling[node] = walk.first_child[parent];
		walk.first_child[parent] = node;
	}
	return walk;
}

static void walk_deinit(struct tree_walk *walk)
{
	free(walk->totals);
	free(walk->first_child);
	free(walk->next_sibling);
	free(walk->ranks);
	vector_free(&walk->waiting);
	vector_free(&walk->children);
}

/* Backwards, since they are taken from the end. The oldest node of a group gives the item its function. */
static int last_first(const void *left, const void *right)
{
	const struct waiting_node *a = left, *b = right;
	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(b->node, a->node);
}

static void gather_children(struct tree_walk *walk, uint32_t node, uint32_t depth)
{
	for (uint32_t child = walk->first_child[node]; child != CALL_TREE_ROOT;
	     child = walk->next_sibling[child])
		vector_push(&walk->children,
			    (struct waiting_node){walk->ranks[walk->nodes[child].function], depth, child});
}

static void queue_children(struct tree_walk *walk)
{
	vector_sort(&walk->children, last_first);
	vector_append(&walk->waiting, walk->children.at, walk->children.count);
	walk->children.count = 0;
}

static void walk_start(struct tree_walk *walk)
{
	gather_children(walk, CALL_TREE_ROOT, 0);
	queue_children(walk);
}

/* It goes below an item only if that weighs `least` or more. False at the end. */
static bool walk_next(struct tree_walk *walk, uint64_t least, struct flat_tree_item *item)
{
	if (!walk->waiting.count)
		return false;
	const struct waiting_node first = vector_last(&walk->waiting);
	*item = (struct flat_tree_item){walk->nodes[first.node].function, first.depth};
	size_t end = walk->waiting.count;
	for (; walk->waiting.count && vector_last(&walk->waiting).rank == first.rank &&
	       vector_last(&walk->waiting).depth == first.depth;
	     walk->waiting.count--) {
		item->self += walk->nodes[vector_last(&walk->waiting).node].weight;
		item->total += walk->totals[vector_last(&walk->waiting).node];
	}
	if (item->total < least) {
		item->self = item->total;
		return true;
	}
	for (size_t i = walk->waiting.count; i < end; i++)
		gather_children(walk, walk->waiting.at[i].node, first.depth + 1);
	queue_children(walk);
	return true;
}

static struct flat_tree collect(struct tree_walk *walk, uint64_t least)
{
	struct flat_tree flat = {0};
	struct flat_tree_item item;
	for (walk_start(walk); walk_next(walk, least, &item);)
		if (item.total)
			vector_push(&flat, item);
	walk_deinit(walk);
	return flat;
}

struct flat_tree call_tree_flatten(const struct call_tree *tree, enum merging merging)
{
	struct tree_walk walk = walk_init(tree, merging);
	return collect(&walk, 1);
}

/* The candidates grow by a quarter each. Items are counted by the largest one that they reach, and as soon
 * as too many reach a candidate, the walk need not look at items under the next. */
static uint64_t find_least(struct tree_walk *walk, size_t most)
{
	struct {
		uint64_t total;
		size_t item_count;
	} candidates[200] = {{1}};
	size_t count = 1, lowest = 0, reaching = 0;
	for (uint64_t total = 1; total <= UINT64_MAX / 2;)
		candidates[count++].total = total += total / 4 + 1;

	struct flat_tree_item item;
	for (walk_start(walk); walk_next(walk, candidates[lowest].total, &item);) {
		if (item.total < candidates[lowest].total)
			continue;
		candidates[count_while(i, count, candidates[i].total <= item.total) - 1].item_count++;
		for (reaching++; reaching > most && lowest + 1 < count; lowest++)
			reaching -= candidates[lowest].item_count;
	}
	return candidates[lowest].total;
}

struct flat_tree call_tree_flatten_heaviest(const struct call_tree *tree, enum merging merging, size_t most,
					    uint64_t *least)
{
	struct tree_walk walk = walk_init(tree, merging);
	*least = tree->nodes.count > most ? find_least(&walk, most) : 1;
	return collect(&walk, *least);
}
