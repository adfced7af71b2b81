/* Adds timeline events up into a tree of stacks with weights. */
#pragma once

#include "analysis/settings.h"
#include "timeline/event.h"

struct call_node {
	uint32_t parent;
	function_id function; /* for a --group-by frame, a made-up one with the group's name */
	uint64_t weight;      /* without its children */
};

struct call_cursor;

struct call_tree {
	struct functions *functions;
	const struct output_settings *settings;
	VECTOR(struct call_node) nodes; /* the first is the root, and parents come before children */
	struct map children;
	VECTOR(struct call_cursor) cursors; /* by thread */
};

void call_tree_init(struct call_tree *, struct functions *, const struct output_settings *);
void call_tree_deinit(struct call_tree *);
void call_tree_add(struct call_tree *, const struct batch *);

struct flat_tree_item {
	function_id function;
	uint32_t depth;
	uint64_t self, total;
};

/* The tree as a list: depth first, with siblings in order of name. It leaves out the root, and nodes that
 * weigh nothing. */
struct flat_tree {
	struct flat_tree_item *at;
	size_t count, capacity;
};

/* Which siblings become one item: those that the output could not tell apart. */
enum merging { MERGE_BY_NAME, MERGE_BY_NAME_AND_PROGRAM };

struct flat_tree call_tree_flatten(const struct call_tree *, enum merging);
