/* A call tree that knows addresses. A node is a function as called from one site of its parent, and a leaf is
 * what one piece of that function's code cost there. */
#pragma once

#include "analysis/sites.h"

enum { SITE_TREE_ROOT };

struct site_node {
	uint32_t parent;
	function_id function;	      /* for a --group-by frame, a made-up one with the group's name */
	const struct site *call_site; /* in the parent's function; NULL below the root and below a group */
	uint64_t calls;
	struct cost cost; /* of its own code, as far as no leaf has it */
};

struct site_leaf {
	uint32_t node;
	uint32_t site_count; /* a trace's leaf is a range, which goes on through `next` */
	const struct site *site;
	struct cost cost;
};

struct site_tree {
	VECTOR(struct site_node) nodes;	 /* parents come before their children */
	VECTOR(struct site_leaf) leaves; /* once finished, by node */
	struct map children, leaf_numbers;

	/* There is a limit to the number of leaves. Past it, the lightest are merged into their nodes. */
	uint64_t merged_weight;
};

void site_tree_init(struct site_tree *);
void site_tree_deinit(struct site_tree *);

uint32_t site_tree_child(struct site_tree *, uint32_t parent, const struct site *call_site, function_id);
void site_tree_add(struct site_tree *, struct site_leaf);
void site_tree_finish(struct site_tree *);
