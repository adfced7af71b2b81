#include "analysis/site_tree.h"

enum { MOST_SITES = 1 << 20, ALL_SHARES = 1024 };

void site_tree_init(struct site_tree *tree, const struct sites *sites)
{
	*tree = (struct site_tree){.sites = sites};
	vector_extend_to(&tree->nodes, 1);
}

void site_tree_deinit(struct site_tree *tree)
{
	vector_free(&tree->nodes);
	vector_free(&tree->leaves);
	vector_free(&tree->pool);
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

static uint32_t find_leaf(struct site_tree *tree, uint32_t node, const struct site *site, uint32_t site_count)
{
	struct site_leaf leaf = {node, site_count, site};
	struct map_entry *number = leaf_number(tree, &leaf);
	if (unlikely(!number->value)) {
		vector_push(&tree->leaves, leaf);
		number->value = tree->leaves.count;
		tree->site_count += site_count;
	}
	return (uint32_t)number->value - 1;
}

static void add_to_leaf(struct site_tree *tree, uint32_t node, uint32_t leaf, uint64_t weight)
{
	tree->nodes.at[node].in_leaves += weight;
	tree->leaves.at[leaf].weight += weight;
}

void site_tree_add(struct site_tree *tree, uint32_t node, const struct site *site, uint64_t weight)
{
	add_to_leaf(tree, node, find_leaf(tree, node, site, 1), weight);
}

static bool is_light(const struct site_tree *tree, const struct site_node *node)
{
	return node->pooled + node->in_leaves < (tree->range_weight / ALL_SHARES + 1) * tree->heavy_share;
}

/* Whether the pool takes the weight. It is by function, and so has no place for code without symbols, which
 * is a new function at each address. Such code has no lines to lose. */
static bool pool_takes(struct site_node *node, function_id function, uint64_t weight)
{
	bool is_own = function == node->function;
	*(is_own ? &node->pooled : &node->unplaced) += weight;
	return is_own;
}

static COLD void pool_light_leaves(struct site_tree *tree)
{
	size_t kept = 0;
	map_clear(&tree->leaf_numbers);
	vector_each (range, &tree->sites->ranges)
		(*range)->last_node = SITE_TREE_ROOT;
	vector_each (leaf, &tree->leaves) {
		struct site_node *node = &tree->nodes.at[leaf->node];
		if (!is_light(tree, node)) {
			tree->leaves.at[kept++] = *leaf;
			leaf_number(tree, leaf)->value = kept;
			continue;
		}
		tree->site_count -= leaf->site_count;
		node->in_leaves -= leaf->weight;
		if (pool_takes(node, leaf->site->function, leaf->weight))
			vector_push(&tree->pool, *leaf);
	}
	tree->leaves.count = kept;
}

void site_tree_add_range(struct site_tree *tree, uint32_t node, struct range_cost *range, uint64_t weight)
{
	tree->range_weight += weight;
	if (is_light(tree, &tree->nodes.at[node])) {
		range->pooled += pool_takes(&tree->nodes.at[node], range->function, weight) ? weight : 0;
		return;
	}
	if (range->last_node != node) {
		range->last_node = node;
		range->last_leaf = find_leaf(tree, node, range->first, range->instructions);
	}
	add_to_leaf(tree, node, range->last_leaf, weight);
	if (unlikely(tree->site_count > MOST_SITES)) {
		tree->heavy_share = MAX(2 * tree->heavy_share, 1);
		pool_light_leaves(tree);
	}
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
	vector_each (range, &tree->sites->ranges)
		if ((*range)->pooled)
			vector_push(&tree->pool, (struct site_leaf){SITE_TREE_ROOT, (*range)->instructions,
								    (*range)->first, (*range)->pooled});
	map_free(&tree->leaf_numbers);
	map_free(&tree->children);
	vector_sort(&tree->leaves, by_node_then_site);
}
