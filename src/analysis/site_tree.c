#include "analysis/site_tree.h"

enum { MOST_LEAVES = 1 << 19 };

void site_tree_init(struct site_tree *tree)
{
	*tree = (struct site_tree){0};
	vector_extend_to(&tree->nodes, 1);
}

void site_tree_deinit(struct site_tree *tree)
{
	vector_free(&tree->nodes);
	vector_free(&tree->leaves);
	map_free(&tree->children);
	map_free(&tree->leaf_numbers);
}

uint32_t site_tree_child(struct site_tree *tree, uint32_t parent, const struct site *call_site,
			 function_id function)
{
	struct map_entry *entry =
		map_put(&tree->children, (uintptr_t)call_site, (uint64_t)parent << 32 | function);
	if (unlikely(!entry->value)) {
		entry->value = tree->nodes.count;
		vector_push(&tree->nodes, (struct site_node){parent, function, call_site});
	}
	return (uint32_t)entry->value;
}

static struct map_entry *leaf_number(struct site_tree *tree, const struct site_leaf *leaf)
{
	return map_put(&tree->leaf_numbers, (uintptr_t)leaf->site,
		       (uint64_t)leaf->node << 32 | leaf->site_count);
}

static uint64_t median_weight(const struct site_tree *tree)
{
	AUTO_FREE uint64_t *weights = allocate_zeroed(tree->leaves.count, sizeof *weights);
	for (size_t i = 0; i < tree->leaves.count; i++)
		weights[i] = tree->leaves.at[i].cost.weight;
	sort_items(weights, tree->leaves.count, sizeof *weights, compare_u64);
	return weights[tree->leaves.count / 2];
}

static COLD void merge_lighter_half(struct site_tree *tree)
{
	uint64_t median = median_weight(tree);
	size_t kept = 0;
	map_clear(&tree->leaf_numbers);
	vector_each (leaf, &tree->leaves) {
		if (leaf->cost.weight > median) {
			tree->leaves.at[kept++] = *leaf;
			leaf_number(tree, leaf)->value = kept;
		} else {
			cost_add(&tree->nodes.at[leaf->node].cost, leaf->cost);
			tree->merged_weight += leaf->cost.weight;
		}
	}
	tree->leaves.count = kept;
}

void site_tree_add(struct site_tree *tree, struct site_leaf leaf)
{
	struct map_entry *number = leaf_number(tree, &leaf);
	if (likely(number->value)) {
		cost_add(&tree->leaves.at[number->value - 1].cost, leaf.cost);
		return;
	}
	vector_push(&tree->leaves, leaf);
	number->value = tree->leaves.count;
	if (tree->leaves.count == MOST_LEAVES)
		merge_lighter_half(tree);
}

static int by_node_then_site(const void *left, const void *right)
{
	const struct site_leaf *a = left, *b = right;
	if (a->node != b->node)
		return COMPARE(a->node, b->node);
	return a->site != b->site ? COMPARE(a->site->number, b->site->number)
				  : COMPARE(a->site_count, b->site_count);
}

void site_tree_finish(struct site_tree *tree)
{
	map_free(&tree->leaf_numbers);
	map_free(&tree->children);
	vector_sort(&tree->leaves, by_node_then_site);
}
