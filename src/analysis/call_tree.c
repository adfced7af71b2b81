#include "analysis/call_tree.h"

#include "analysis/weigh.h"
#include "symbols/program.h"

enum { ROOT };

struct call_cursor {
	uint32_t node;
	uint64_t time;
};

void call_tree_init(struct call_tree *tree, struct functions *functions,
		    const struct output_settings *settings)
{
	*tree = (struct call_tree){.functions = functions, .settings = settings};
	vector_extend_to(&tree->nodes, 1);
}

void call_tree_deinit(struct call_tree *tree)
{
	vector_free(&tree->nodes);
	vector_free(&tree->cursors);
	map_free(&tree->children);
}

static uint32_t child_of(struct call_tree *tree, uint32_t parent, function_id function)
{
	struct map_entry *entry = map_put(&tree->children, parent, function);
	if (unlikely(!entry->value)) {
		entry->value = tree->nodes.count;
		vector_push(&tree->nodes, (struct call_node){.parent = parent, .function = function});
	}
	return (uint32_t)entry->value;
}

static uint32_t group_of(struct call_tree *tree, const struct thread *thread, uint64_t time)
{
	const struct process *process = thread->process;
	AUTO_FREE char *name = NULL;
	switch (tree->settings->grouping) {
	case GROUP_BY_COMM: name = copy_text(thread_name_at(thread, time)); break;
	case GROUP_BY_PID:
		name = format_text("%s-%d", thread_name_at(process->first_thread, time), process->pid);
		break;
	case GROUP_BY_TID:
		name = format_text("%s-%d/%d", thread_name_at(thread, time), process->pid, thread->tid);
		break;
	default: return ROOT;
	}
	return child_of(tree, ROOT, function_named(tree->functions, NULL, name, strlen(name)));
}

/* The same stack as `node`, in another group. */
static uint32_t regroup(struct call_tree *tree, uint32_t node, uint32_t group)
{
	VECTOR(function_id) stack = {0};
	for (; tree->nodes.at[node].parent != ROOT; node = tree->nodes.at[node].parent)
		vector_push(&stack, tree->nodes.at[node].function);
	while (stack.count)
		group = child_of(tree, group, stack.at[--stack.count]);
	vector_free(&stack);
	return group;
}

static uint64_t next_group_change(const struct call_tree *tree, const struct thread *thread, uint64_t time)
{
	enum grouping grouping = tree->settings->grouping;
	if (grouping == GROUP_BY_NONE)
		return UINT64_MAX;
	return thread_next_rename(grouping == GROUP_BY_PID ? thread->process->first_thread : thread, time);
}

/* Calls go on through a rename, but what they do from then on belongs to the new name. */
static void change_group(struct call_tree *tree, const struct thread *thread, const struct event *next,
			 uint64_t time)
{
	struct call_cursor *cursor = &tree->cursors.at[thread->index];
	if (cursor->node != ROOT) {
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
			cursor.node = event->depth ? tree->nodes.at[cursor.node].parent : ROOT;
		}
	}
	tree->cursors.at[span->thread->index] = cursor;
}

static void add_span(struct call_tree *tree, const struct span *span, const struct event *event)
{
	const struct event *end = event + span->count;
	vector_extend_to(&tree->cursors, span->thread->index + 1);
	for (;;) {
		uint64_t change =
			next_group_change(tree, span->thread, tree->cursors.at[span->thread->index].time);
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

struct merged_node {
	const char *name, *program;
	uint32_t parent, index;
	struct flat_tree_item item;
};

struct merged_nodes {
	struct merged_node *at;
	size_t count, capacity;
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

static struct merged_nodes merge_siblings(const struct call_tree *tree, enum merging merging)
{
	struct merged_nodes merged = {0};
	struct map labels = {0}, by_label = {0};
	AUTO_FREE uint32_t *merged_index = allocate_zeroed(tree->nodes.count, sizeof *merged_index);
	vector_push(&merged, (struct merged_node){.name = ""});
	for (size_t i = ROOT + 1; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.at[i];
		const char *name = function_name(tree->functions, node->function);
		const char *program = program_of(tree, node->function, merging);
		uint32_t parent = merged_index[node->parent];
		struct map_entry *label = map_put(&labels, (uintptr_t)name, (uintptr_t)program);
		if (!label->value)
			label->value = labels.count;
		struct map_entry *entry = map_put(&by_label, parent, label->value);
		if (!entry->value) {
			entry->value = merged.count;
			vector_push(&merged, (struct merged_node){name,
								  program,
								  parent,
								  (uint32_t)merged.count,
								  {.function = node->function}});
		}
		merged_index[i] = (uint32_t)entry->value;
		merged.at[entry->value].item.self += node->weight;
	}
	for (size_t i = merged.count; --i > ROOT;) {
		merged.at[i].item.total += merged.at[i].item.self;
		merged.at[merged.at[i].parent].item.total += merged.at[i].item.total;
	}
	map_free(&labels);
	map_free(&by_label);
	return merged;
}

static int by_parent_then_name(const void *left, const void *right)
{
	const struct merged_node *a = left, *b = right;
	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return a->name != b->name ? strcmp(a->name, b->name) : strcmp(a->program, b->program);
}

struct flat_tree call_tree_flatten(const struct call_tree *tree, enum merging merging)
{
	struct merged_nodes merged = merge_siblings(tree, merging);
	struct merged_node *nodes = merged.at + 1;
	size_t count = merged.count - 1;
	sort_items(nodes, count, sizeof *nodes, by_parent_then_name);

	struct flat_tree flat = {0};
	VECTOR(struct merged_node *) to_visit = {0};
	for (uint32_t parent = ROOT, depth = 0;;) {
		size_t end = count_while(i, count, nodes[i].parent <= parent);
		for (; end && nodes[end - 1].parent == parent; end--) {
			nodes[end - 1].item.depth = depth;
			if (nodes[end - 1].item.total)
				vector_push(&to_visit, &nodes[end - 1]);
		}
		if (!to_visit.count)
			break;
		const struct merged_node *node = to_visit.at[--to_visit.count];
		vector_push(&flat, node->item);
		parent = node->index;
		depth = node->item.depth + 1;
	}
	vector_free(&to_visit);
	vector_free(&merged);
	return flat;
}
