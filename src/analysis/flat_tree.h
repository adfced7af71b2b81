/* A call tree as a list, for the outputs that show it. */
#pragma once

#include "analysis/call_tree.h"

struct flat_tree_item {
	function_id function;
	uint32_t depth;
	uint64_t self, total;
};

/* Depth first, with siblings in order of name. It leaves out the root, and nodes that weigh nothing. */
struct flat_tree {
	struct flat_tree_item *at;
	size_t count, capacity;
};

/* Which siblings become one item: those that the output could not tell apart. */
enum merging { MERGE_BY_NAME, MERGE_BY_NAME_AND_PROGRAM };

struct flat_tree call_tree_flatten(const struct call_tree *, enum merging);

/* The same with less detail: `*least` is set to a total that no more than `most` items reach. A lighter item
 * has no children, and takes their weight as its own. */
struct flat_tree call_tree_flatten_heaviest(const struct call_tree *, enum merging, size_t most,
					    uint64_t *least);
