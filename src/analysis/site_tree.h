/* A call tree that knows addresses. A node is a function as called from one site of its parent, and a leaf is
 * what one piece of that function's code weighed there.
 *
 * A trace of a large program has tens of millions of such pairs. So once a tree is large, only its heavy
 * nodes get leaves. The code of the others goes to a pool, which knows the weight of each node and of each
 * piece of code, but not which belong together. */
#pragma once

#include "analysis/sites.h"

enum { SITE_TREE_ROOT };

struct site_node {
	uint32_t parent;
	function_id function;	      /* for a --group-by frame, a made-up one with the group's name */
	const struct site *call_site; /* in the parent's function; NULL below the root and below a group */

	/* Its own weight: at no known address, in the pool, and in its leaves. */
	uint64_t unplaced, pooled, in_leaves;
};

struct site_leaf {
	uint32_t node;
	uint32_t site_count; /* a trace's leaf is a range, which goes on through `next` */
	const struct site *site;
	uint64_t weight;
};

struct site_tree {
	VECTOR(struct site_node) nodes;	 /* parents come before their children */
	VECTOR(struct site_leaf) leaves; /* once finished, by node */
	VECTOR(struct site_leaf) pool;	 /* their nodes mean nothing */
	const struct sites *sites;
	struct map children, leaf_numbers;

	uint64_t range_weight; /* of all that were added */
	size_t site_count;     /* of all leaves */
	unsigned heavy_share;  /* in 1024ths of range_weight; 0 until the tree is large */
};

static inline bool site_tree_is_large(const struct site_tree *tree)
{
	return tree->heavy_share;
}

void site_tree_init(struct site_tree *, const struct sites *);
void site_tree_deinit(struct site_tree *);

uint32_t site_tree_child(struct site_tree *, uint32_t parent, const struct site *call_site, function_id);

/* Never pools: there are no more of these than samples or calls. */
void site_tree_add(struct site_tree *, uint32_t node, const struct site *, uint64_t weight);
void site_tree_add_range(struct site_tree *, uint32_t node, struct range_cost *, uint64_t weight);

/* Follows sites_finish(). */
void site_tree_finish(struct site_tree *);
