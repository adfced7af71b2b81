#include "analysis/compare/run_collector.h"

#include "analysis/weigh.h"
#include "symbols/aliases.h"

enum { MOST_NODES = 1 << 21, DEEPEST_NODE = DEEPEST_EVENT };

struct collected_node {
	uint32_t parent;
	function_id function;
	uint32_t last_child; /* saves a look-up when a loop calls it again */
	uint16_t depth;
	bool is_tail_call;
	uint64_t self, calls, samples;
};

/* Events show the target of a tail call beside the function that jumped there. Here it goes below the
 * function that was called, like any other work that this one hands on. */
struct collected_frame {
	uint32_t called, running;
};

struct collected_thread {
	VECTOR(struct collected_frame) frames; /* the first is the root */
	uint32_t last_left;
	uint64_t time;
};

static uint32_t find_or_add(struct run_collector *collector, uint32_t parent, function_id function)
{
	struct map_entry *entry = map_put(&collector->children, parent, function);
	if (unlikely(!entry->value)) {
		entry->value = collector->nodes.count;
		uint16_t depth = (uint16_t)(collector->nodes.at[parent].depth + 1);
		vector_push(&collector->nodes, (struct collected_node){parent, function, .depth = depth});
	}
	return (uint32_t)entry->value;
}

/* Once the tree is full, a new stack keeps only its two innermost frames, so that the weights of functions
 * and the counts of calls stay exact. */
static COLD uint32_t child_in_full_tree(struct run_collector *collector, uint32_t root, uint32_t parent,
					function_id function)
{
	uint32_t known = (uint32_t)map_get(&collector->children, parent, function);
	if (known)
		return known;
	if (parent != root)
		parent = find_or_add(collector, find_or_add(collector, root, FUNCTION_TRUNCATED),
				     collector->nodes.at[parent].function);
	return find_or_add(collector, parent, function);
}

static inline uint32_t child_of(struct run_collector *collector, uint32_t root, uint32_t parent,
				function_id function)
{
	uint32_t child = collector->nodes.at[parent].last_child;
	if (child && collector->nodes.at[child].function == function)
		return child;
	if (likely(collector->nodes.count < MOST_NODES && collector->nodes.at[parent].depth < DEEPEST_NODE))
		child = find_or_add(collector, parent, function);
	else
		child = child_in_full_tree(collector, root, parent, function);
	return collector->nodes.at[parent].last_child = child;
}

static inline struct collected_frame enter(struct run_collector *collector,
					   const struct collected_thread *thread, const struct event *event)
{
	uint32_t root = thread->frames.at[0].running, called = thread->last_left;
	if (likely(!(event->flags & EVENT_IS_TAIL_CALL) || !called)) {
		called = child_of(collector, root, vector_last(&thread->frames).running, event->function);
		return (struct collected_frame){called, called};
	}
	if (collector->nodes.at[called].function == event->function)
		return (struct collected_frame){called, called};
	uint32_t target = child_of(collector, root, called, event->function);
	collector->nodes.at[target].is_tail_call = true;
	return (struct collected_frame){called, target};
}

static void add_events(struct run_collector *collector, struct collected_thread *thread,
		       const struct event *event, size_t count)
{
	enum scale scale = scale_of(collector->settings);
	vector_reserve(&thread->frames, count);
	for (const struct event *end = event + count; event < end; event++) {
		struct collected_node *node = &collector->nodes.at[vector_last(&thread->frames).running];
		uint64_t weight = weigh(scale, event, thread->time);
		node->self += weight;
		thread->time = event->time;
		if (event->kind == EVENT_ENTER) {
			struct collected_frame frame = enter(collector, thread, event);
			bool is_call = !(event->flags & EVENT_IS_NO_CALL);
			collector->nodes.at[frame.running].calls += is_call;
			collector->nodes.at[frame.running].self += is_call && scale == SCALE_NONE;
			thread->frames.at[thread->frames.count++] = frame;
			thread->last_left = 0;
		} else if (event->kind == EVENT_LEAVE && thread->frames.count > 1) {
			thread->last_left = thread->frames.at[--thread->frames.count].called;
		} else {
			node->samples +=
				event->kind == EVENT_SAMPLE && weight && !(event->flags & EVENT_IS_WAIT);
		}
	}
}

static uint32_t root_of_run(const struct recording_set *set, const struct thread *thread)
{
	uint32_t index = 0;
	while (set->recordings.at[index] != thread->recording)
		index++;
	return index;
}

void run_collector_add(struct run_collector *collector, const struct batch *batch)
{
	vector_extend_to(&collector->nodes, collector->set->recordings.count);
	vector_each (span, &batch->spans) {
		vector_extend_to(&collector->threads, span->thread->index + 1);
		struct collected_thread *thread = &collector->threads.at[span->thread->index];
		if (!thread->frames.count) {
			uint32_t root = root_of_run(collector->set, span->thread);
			vector_push(&thread->frames, (struct collected_frame){root, root});
		}
		add_events(collector, thread, batch->events.at + span->first, span->count);
		if (thread->frames.count == 1)
			vector_free(&thread->frames);
	}
}

/* Where a node goes in the depth-first order of its run. */
struct placement {
	uint32_t size; /* of its subtree, without the nodes that have nothing to tell */
	uint32_t run, next_child;
};

static void measure_subtrees(const struct run_collector *collector, struct placement *places)
{
	for (size_t i = collector->nodes.count; i-- > collector->set->recordings.count;) {
		const struct collected_node *node = &collector->nodes.at[i];
		places[i].size += places[i].size || node->self || node->calls;
		places[node->parent].size += places[i].size;
	}
}

static uint32_t add_function(struct runs *runs, struct functions *functions, struct aliases *aliases,
			     function_id id)
{
	return runs_add_function(
		runs,
		(struct run_function){function_name(functions, id), function_program_name(functions, id),
				      aliases_find_ifunc(aliases, function_get(functions, id))});
}

static void place_nodes(const struct run_collector *collector, struct placement *places, struct runs *runs)
{
	struct functions *functions = &collector->set->programs->functions;
	AUTO_FREE uint32_t *numbers = allocate_zeroed(functions->count, sizeof *numbers);
	struct aliases aliases = {0};
	for (size_t i = collector->set->recordings.count; i < collector->nodes.count; i++) {
		const struct collected_node *node = &collector->nodes.at[i];
		struct placement *parent = &places[node->parent];
		if (!places[i].size)
			continue;
		if (!numbers[node->function])
			numbers[node->function] = add_function(runs, functions, &aliases, node->function) + 1;
		runs->list.at[parent->run].nodes.at[parent->next_child] =
			(struct run_node){numbers[node->function] - 1,
					  node->depth - 1U,
					  node->self,
					  node->calls,
					  node->samples,
					  .is_tail_call = node->is_tail_call};
		places[i].run = parent->run;
		places[i].next_child = parent->next_child + 1;
		parent->next_child += places[i].size;
	}
	aliases_free(&aliases);
}

void run_collector_finish(struct run_collector *collector, struct runs *runs)
{
	const struct output_settings *settings = collector->settings;
	*runs = (struct runs){.weight = settings->weight,
			      .is_event_a_clock = settings->event && settings->is_event_a_clock,
			      .has_calls = settings->has_calls};
	runs->event = settings->event ? names_intern_text(&runs->names, settings->event) : NULL;

	map_free(&collector->children);
	vector_extend_to(&collector->nodes, collector->set->recordings.count);
	AUTO_FREE struct placement *places = allocate_zeroed(collector->nodes.count, sizeof *places);
	measure_subtrees(collector, places);
	for (size_t root = 0; root < collector->set->recordings.count; root++) {
		if (!places[root].size)
			continue;
		places[root].run = (uint32_t)runs->list.count;
		vector_push(&runs->list, (struct run){0});
		vector_extend_to(&vector_last(&runs->list).nodes, places[root].size);
	}
	vector_extend_to(&runs->list, 1);
	place_nodes(collector, places, runs);
	run_collector_free(collector);
}

void run_collector_free(struct run_collector *collector)
{
	vector_each (thread, &collector->threads)
		vector_free(&thread->frames);
	vector_free(&collector->threads);
	vector_free(&collector->nodes);
	map_free(&collector->children);
}
