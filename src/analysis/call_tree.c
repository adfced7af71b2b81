#include "analysis/call_tree.h"

#include "analysis/grouping.h"
#include "analysis/weigh.h"
#include "symbols/program.h"

struct call_cursor {
	uint32_t node;
	uint64_t time;
};

static uint32_t *find_slot(const struct call_tree *tree, uint32_t parent, function_id function)
{
	for (uint64_t index = hash_pair(parent, function);; index++) {
		uint32_t *slot = &tree->slots[index & (tree->slot_count - 1)];
		const struct call_node *node = &tree->nodes.at[*slot];
		if ((node->parent == parent && node->function == function) || !*slot)
			return slot;
	}
}

static COLD void grow_slots(struct call_tree *tree)
{
	enum { FEWEST = 256 };
	free(tree->slots);
	tree->slot_count = MAX(2 * tree->slot_count, FEWEST);
	tree->slots = allocate_zeroed(tree->slot_count, sizeof *tree->slots);
	for (uint32_t node = CALL_TREE_ROOT + 1; node < tree->nodes.count; node++)
		if (tree->nodes.at[node].parent != node - 1)
			*find_slot(tree, tree->nodes.at[node].parent, tree->nodes.at[node].function) = node;
}

void call_tree_init(struct call_tree *tree, struct functions *functions,
		    const struct output_settings *settings)
{
	*tree = (struct call_tree){.functions = functions, .settings = settings};
	vector_extend_to(&tree->nodes, 1);
	grow_slots(tree);
}

void call_tree_deinit(struct call_tree *tree)
{
	vector_free(&tree->nodes);
	vector_free(&tree->cursors);
	free(tree->slots);
}

static uint32_t add_node(struct call_tree *tree, uint32_t parent, function_id function)
{
	uint32_t node = (uint32_t)tree->nodes.count;
	if (node == UINT32_MAX)
		out_of_memory();
	vector_push(&tree->nodes, (struct call_node){.parent = parent, .function = function});
	return node;
}

/* A new stack adds its nodes in a row. A node that directly follows its parent is found there, and has no
 * slot, which saves most of the slots and of the cache misses in a large tree. */
static inline uint32_t child_of(struct call_tree *tree, uint32_t parent, function_id function)
{
	if (unlikely(parent + 1 == tree->nodes.count))
		return add_node(tree, parent, function);
	const struct call_node *next = &tree->nodes.at[parent + 1];
	if (next->parent == parent && next->function == function)
		return parent + 1;
	uint32_t *slot = find_slot(tree, parent, function), node = *slot;
	if (likely(node))
		return node;
	node = *slot = add_node(tree, parent, function);
	if (++tree->used_slot_count > tree->slot_count / 2)
		grow_slots(tree);
	return node;
}

static uint32_t group_of(struct call_tree *tree, const struct thread *thread, uint64_t time)
{
	function_id group = group_at(tree->functions, tree->settings->grouping, thread, time);
	return group ? child_of(tree, CALL_TREE_ROOT, group) : CALL_TREE_ROOT;
}

/* The same stack as `node`, in another group. */
static uint32_t regroup(struct call_tree *tree, uint32_t node, uint32_t group)
{
	VECTOR(function_id) stack = {0};
	for (; tree->nodes.at[node].parent != CALL_TREE_ROOT; node = tree->nodes.at[node].parent)
		vector_push(&stack, tree->nodes.at[node].function);
	while (stack.count)
		group = child_of(tree, group, stack.at[--stack.count]);
	vector_free(&stack);
	return group;
}

/* Calls go on through a rename, but what they do from then on belongs to the new name. */
static void change_group(struct call_tree *tree, const struct thread *thread, const struct event *next,
			 uint64_t time)
{
	struct call_cursor *cursor = &tree->cursors.at[thread->index];
	if (cursor->node != CALL_TREE_ROOT) {
		struct event pause = {.time = time, .kind = EVENT_WORK, .flags = next->flags};
		tree->nodes.at[cursor->node].weight += weigh(scale_of(tree->settings), &pause, cursor->time);
		cursor->node = regroup(tree, cursor->node, group_of(tree, thread, time));
	}
	cursor->time = time;
}

static void add_events(struct call_tree *tree, const struct span *span, const struct event *event,
		       const struct event *end)
{
	enum scale scale = scale_of(tree->settings);
	struct call_cursor cursor = tree->cursors.at[span->thread->index];
	for (; event < end; event++) {
		tree->nodes.at[cursor.node].weight += weigh(scale, event, cursor.time);
		cursor.time = event->time;

		if (event->kind == EVENT_ENTER) {
			uint32_t parent =
				event->depth ? cursor.node : group_of(tree, span->thread, event->time);
			cursor.node = child_of(tree, parent, event->function);
			if (scale == SCALE_NONE && !(event->flags & EVENT_IS_NO_CALL))
				tree->nodes.at[cursor.node].weight++;
		} else if (event->kind == EVENT_LEAVE) {
			cursor.node = event->depth ? tree->nodes.at[cursor.node].parent : CALL_TREE_ROOT;
		}
	}
	tree->cursors.at[span->thread->index] = cursor;
}

static void add_span(struct call_tree *tree, const struct span *span, const struct event *event)
{
	const struct event *end = event + span->count;
	vector_extend_to(&tree->cursors, span->thread->index + 1);
	for (;;) {
		uint64_t change = group_next_change(tree->settings->grouping, span->thread,
						    tree->cursors.at[span->thread->index].time);
		size_t left = (size_t)(end - event);
		size_t before = change == UINT64_MAX ? left : count_while(i, left, event[i].time < change);
		add_events(tree, span, event, event + before);
		if ((event += before) == end)
			return;
		change_group(tree, span->thread, event, change);
	}
}

void call_tree_add(struct call_tree *tree, const struct batch *batch)
{
	vector_each (span, &batch->spans)
		add_span(tree, span, batch->events.at + span->first);
}
