/* Adds timeline events up into a tree of stacks with weights. */
#pragma once

#include "analysis/settings.h"
#include "timeline/event.h"

enum { CALL_TREE_ROOT };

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
	uint32_t *slots;		/* a hash table of nodes, by parent and function */
	size_t slot_count, used_slot_count;
	VECTOR(struct call_cursor) cursors; /* by thread */
};

void call_tree_init(struct call_tree *, struct functions *, const struct output_settings *);
void call_tree_deinit(struct call_tree *);
void call_tree_add(struct call_tree *, const struct batch *);
