#include "analysis/call_profiles.h"

#include "base/text.h"
#include "recording/recording.h"
#include "symbols/name.h"

enum { LARGEST_SAMPLE = 256, MOST_COSTS = 1 << 20 };

/* A path that is not kept counts as its parent. Once there are many, only short ones are added, since a cause
 * that comes late must still get a name. */
enum { DEEPEST_PATH = 64, MANY_PATHS = 1 << 17, DEEPEST_OF_MANY = 8, MOST_PATHS = 1 << 19 };

enum { NO_PATH = UINT32_MAX };

struct open_slice {
	struct path_cost cost; /* so far; it has no entry if the slice counts as its caller */
	function_id host;
	uint64_t return_address; /* of the call that left the last function with a path of its own, or 0 */
};

struct open_call {
	uint64_t number; /* from 1; 0 between calls, and in one that is not profiled */
	bool begins;	 /* the next entry is a selected call's */
	struct profiled_function *function;
	struct call_profile profile; /* its costs can have a path more than once, until they are merged */
	size_t merged_count;
	VECTOR(struct open_slice) stack;
	uint32_t tail_caller; /* the parent of the next entry, or NO_PATH */
	uint64_t time;
	uint64_t return_address; /* of the next entry */
};

static enum time_kind time_kind_of(const struct call_profiles *profiles, function_id id)
{
	const struct program *program = function_get(profiles->functions, id)->program;
	if (id == FUNCTION_OFF_CPU || id == profiles->suspended)
		return TIME_WAITING;
	bool is_kernel = program ? is_kernel_code(program->kind)
				 : id == FUNCTION_SYSCALL || id == FUNCTION_INTERRUPT || id == FUNCTION_GUEST;
	return is_kernel ? TIME_IN_KERNEL : TIME_IN_USER_CODE;
}

static bool is_inlined(const struct call_profiles *profiles, function_id id)
{
	return function_get(profiles->functions, id)->traits & FUNCTION_IS_INLINED;
}

static bool binds_symbol(const struct call_profiles *profiles, function_id id)
{
	return starts_with(function_name(profiles->functions, id), "_dl_runtime_resolve");
}

static uint32_t add_path(struct call_profiles *profiles, uint32_t parent, function_id function)
{
	uint32_t index = (uint32_t)profiles->paths.count;
	struct profiled_path path = {.parent = parent == NO_PATH ? index : parent,
				     .function = function,
				     .host = function,
				     .depth = parent == NO_PATH ? 0 : profiles->paths.at[parent].depth + 1,
				     .time_kind = (uint8_t)time_kind_of(profiles, function),
				     .binds_symbol = binds_symbol(profiles, function)};
	vector_push(&profiles->paths, path);
	return index;
}

static struct profiled_function *profiled_function_of(struct call_profiles *profiles, function_id id)
{
	struct profiled_function *known = map_get_pointer(&profiles->by_function, id, 0);
	if (known)
		return known;
	AUTO_FREE char *original = name_without(function_name(profiles->functions, id), NAME_CLONE_SUFFIX);
	const char *name = functions_keep_text(profiles->functions, original);
	struct map_entry *entry = map_put(&profiles->by_name, (uintptr_t)name, 0);
	if (!entry->pointer) {
		struct profiled_function *function = entry->pointer = NEW(struct profiled_function);
		function->name = name;
		function->path = add_path(profiles, NO_PATH, id);
		vector_push(&profiles->profiled, function);
	}
	return map_put(&profiles->by_function, id, 0)->pointer = entry->pointer;
}

static COLD uint32_t add_child(struct call_profiles *profiles, const struct open_call *call, uint32_t parent,
			       function_id function)
{
	uint32_t child = add_path(profiles, parent, function);
	const struct thread *thread = call->profile.thread;
	if (is_inlined(profiles, function) && call->stack.count)
		profiles->paths.at[child].host = vector_last(&call->stack).host;
	if (!call->return_address || thread->recording->return_slack) /* text has no exact addresses */
		return child;
	const struct mapping *mapping = thread_mapping(
		thread, trace_look_up_time(&thread->recording->trace, call->time), call->return_address - 1);
	if (mapping) {
		profiles->paths.at[child].site_program = mapping->program;
		profiles->paths.at[child].site = mapping_program_address(mapping, call->return_address - 1);
	}
	return child;
}

/* What tells the kinds of time apart, or a gap or a lazy binding from a true cause, cannot be hidden. */
static bool is_hidden(const struct call_profiles *profiles, uint32_t parent, function_id function)
{
	return function_is_hidden(profiles->hidden, function) && function != FUNCTION_GAP &&
	       time_kind_of(profiles, function) == profiles->paths.at[parent].time_kind &&
	       !binds_symbol(profiles, function);
}

static uint32_t child_of(struct call_profiles *profiles, const struct open_call *call, uint32_t parent,
			 function_id function)
{
	/* The offset in its page tells a call site from the others, wherever the program was loaded. */
	enum { PAGE_SIZE = 4096 };
	if (profiles->hidden && is_hidden(profiles, parent, function))
		return parent;
	uint64_t key = (uint64_t)function * PAGE_SIZE + call->return_address % PAGE_SIZE;
	uint64_t known = map_get(&profiles->children, parent, key);
	if (likely(known))
		return (uint32_t)known;
	size_t count = profiles->paths.count;
	if (profiles->paths.at[parent].depth >= (count < MANY_PATHS   ? DEEPEST_PATH
						 : count < MOST_PATHS ? DEEPEST_OF_MANY
								      : 0))
		return parent;
	uint32_t child = add_child(profiles, call, parent, function);
	map_put(&profiles->children, parent, key)->value = child;
	return child;
}

static void add_cost(struct path_cost *sum, const struct path_cost *cost)
{
	sum->entries += cost->entries;
	sum->time += cost->time;
	sum->instructions += cost->instructions;
}

static int by_path(const void *left, const void *right)
{
	return COMPARE(((const struct path_cost *)left)->path, ((const struct path_cost *)right)->path);
}

static void merge_costs(struct call_profile *profile)
{
	size_t kept = 0;
	vector_sort(&profile->costs, by_path);
	vector_each (cost, &profile->costs) {
		if (kept && profile->costs.at[kept - 1].path == cost->path)
			add_cost(&profile->costs.at[kept - 1], cost);
		else
			profile->costs.at[kept++] = *cost;
	}
	profile->costs.count = kept;
}

/* A path remembers only the last call that took it, so calls that take turns on several threads add it anew.
 */
static void charge(struct call_profiles *profiles, struct open_call *call, const struct path_cost *cost)
{
	enum { SPARE_COSTS = 4096 };
	struct profiled_path *path = &profiles->paths.at[cost->path];
	if (path->last_call == call->number) {
		add_cost(&call->profile.costs.at[path->last_cost], cost);
		return;
	}
	if (unlikely(call->profile.costs.count > 2 * call->merged_count + SPARE_COSTS)) {
		merge_costs(&call->profile);
		call->merged_count = call->profile.costs.count;
		call->number = ++profiles->call_count; /* the costs have moved */
	}
	path->last_call = call->number;
	path->last_cost = call->profile.costs.count;
	vector_push(&call->profile.costs, *cost);
}

static void begin_call(struct call_profiles *profiles, struct open_call *call, const struct thread *thread,
		       const struct event *entry)
{
	call->begins = false;
	if (entry->flags & EVENT_IS_NO_CALL && !is_inlined(profiles, entry->function))
		return; /* its start was not seen */
	struct profiled_function *function = call->function = profiled_function_of(profiles, entry->function);
	struct map_entry *has_called = map_put(&profiles->has_called, function->path, thread->index);
	call->profile.is_first = !has_called->value;
	has_called->value = true;
	call->number = ++profiles->call_count;
	call->profile.thread = thread;
	call->profile.start = call->time = entry->time;
	call->profile.costs.count = call->merged_count = call->stack.count = 0;
	call->tail_caller = NO_PATH;
	call->return_address = 0;
	vector_push(&call->stack, (struct open_slice){{function->path, 1}, entry->function});
}

static size_t stratum_of(uint64_t duration)
{
	return MIN(duration_bucket(MAX(duration, 1) << DURATION_BITS) >> (DURATION_BITS - 1), STRATA - 1);
}

static size_t sample_size(const struct call_profiles *profiles)
{
	return MAX((size_t)LARGEST_SAMPLE >> profiles->halvings, 2);
}

static void drop_from_sample(struct call_profiles *profiles, struct call_profile_list *sample, size_t index)
{
	profiles->cost_count -= sample->at[index].costs.capacity;
	vector_free(&sample->at[index].costs);
	sample->at[index] = sample->at[--sample->count];
}

static void halve_samples(struct call_profiles *profiles)
{
	profiles->halvings++;
	vector_each (function, &profiles->profiled) {
		for (size_t i = 0; i < STRATA; i++) {
			struct call_profile_list *sample = &(*function)->strata[i].sample;
			while (sample->count > sample_size(profiles))
				drop_from_sample(profiles, sample,
						 hash_pair(sample->count, i) % sample->count);
		}
	}
}

static struct call_profile copy_profile(struct call_profile *profile)
{
	merge_costs(profile);
	struct call_profile copy = *profile;
	copy.costs.capacity = copy.costs.count;
	copy.costs.at = memcpy(reallocate(NULL, copy.costs.count, sizeof *copy.costs.at), profile->costs.at,
			       copy.costs.count * sizeof *copy.costs.at);
	return copy;
}

/* Reservoir sampling. A hash stands in for chance, so that the result is the same every time. */
static void offer_to_sample(struct call_profiles *profiles, struct profiled_function *function,
			    struct call_profile *profile)
{
	struct stratum *stratum = &function->strata[stratum_of(profile->duration)];
	stratum->call_count++;
	if (stratum->sample.count == sample_size(profiles)) {
		size_t index = hash_pair(hash_pair(stratum->call_count, 0), 1) % stratum->call_count;
		if (index >= stratum->sample.count)
			return;
		drop_from_sample(profiles, &stratum->sample, index);
	}
	vector_push(&stratum->sample, copy_profile(profile));
	profiles->cost_count += profile->costs.count;
	if (profiles->cost_count > MOST_COSTS && sample_size(profiles) > 2)
		halve_samples(profiles);
}

static void end_call(struct call_profiles *profiles, struct open_call *call, uint64_t time)
{
	struct profiled_function *function = call->function;
	struct call_profile_list *longest = &function->longest;
	uint64_t duration = call->profile.duration = time - call->profile.start;
	call->number = 0;
	durations_add(&function->durations, duration);
	function->first_call_count += call->profile.is_first;
	size_t rank = count_while(i, longest->count, longest->at[i].duration >= duration);
	if (rank == profiles->longest_count) {
		offer_to_sample(profiles, function, &call->profile);
		return;
	}
	vector_reserve(longest, 1);
	memmove(longest->at + rank + 1, longest->at + rank, (longest->count++ - rank) * sizeof *longest->at);
	longest->at[rank] = copy_profile(&call->profile);
	if (longest->count > profiles->longest_count) {
		struct call_profile *displaced = &longest->at[--longest->count];
		offer_to_sample(profiles, function, displaced);
		vector_free(&displaced->costs);
	}
}

static void enter(struct call_profiles *profiles, struct open_call *call, function_id function)
{
	uint32_t parent = call->tail_caller;
	function_id host = function;
	if (parent == NO_PATH) {
		const struct open_slice *caller = &vector_last(&call->stack);
		parent = caller->cost.path;
		host = is_inlined(profiles, function) ? caller->host : function;
		if (!caller->cost.entries && caller->return_address)
			call->return_address = caller->return_address;
	}
	if (function == FUNCTION_INTERRUPT) { /* it has nothing to do with the place that it strikes */
		parent = call->function->path;
		call->return_address = 0;
	}
	uint32_t path = child_of(profiles, call, parent, function);
	vector_push(&call->stack, (struct open_slice){{path, path != parent}, host, call->return_address});
	call->tail_caller = NO_PATH;
	call->return_address = 0;
}

/* What a lazy binding or a hidden function jumps to takes its place, and so has its call site. */
static void leave(struct call_profiles *profiles, struct open_call *call, const struct event *event)
{
	const struct open_slice *slice = &call->stack.at[--call->stack.count];
	if (event->flags & EVENT_IS_NO_RETURN && call->tail_caller == NO_PATH) {
		const struct profiled_path *path = &profiles->paths.at[slice->cost.path];
		bool is_binding = path->binds_symbol && slice->cost.entries;
		call->tail_caller = is_binding ? path->parent : slice->cost.path;
		call->return_address = is_binding || !slice->cost.entries ? slice->return_address : 0;
	}
	charge(profiles, call, &slice->cost);
}

static void take_in_call(struct call_profiles *profiles, struct open_call *call, const struct event *event)
{
	if (likely(call->stack.count)) {
		struct path_cost *top = &vector_last(&call->stack).cost;
		top->time += event->time - call->time;
		if (event->kind <= EVENT_WORK && !(event->flags & EVENT_HAS_ARGUMENTS))
			top->instructions += event->instructions;
	}
	call->time = event->time;
	if (event->kind == EVENT_ENTER)
		enter(profiles, call, event->function);
	else if (event->kind == EVENT_LEAVE && call->stack.count)
		leave(profiles, call, event);
	else if (event->kind == EVENT_CALL_SITE)
		call->return_address = event->value;
	else if (event->kind == EVENT_CALL_END)
		end_call(profiles, call, event->time);
}

void call_profiles_add(struct call_profiles *profiles, const struct batch *batch)
{
	vector_each (span, &batch->spans) {
		vector_extend_to(&profiles->open, span->thread->index + 1);
		struct open_call *call = &profiles->open.at[span->thread->index];
		const struct event *event = batch->events.at + span->first;
		for (const struct event *end = event + span->count; event < end; event++) {
			if (call->number)
				take_in_call(profiles, call, event);
			else if (event->kind == EVENT_CALL_BEGIN)
				call->begins = true;
			else if (call->begins)
				begin_call(profiles, call, span->thread, event);
		}
	}
}

bool call_profiles_has(const struct call_profiles *profiles, const char *name)
{
	AUTO_FREE char *original = name_without(name, NAME_CLONE_SUFFIX);
	vector_each (function, &profiles->profiled)
		if (strcmp((*function)->name, original) == 0)
			return true;
	return false;
}

static void free_list(struct call_profile_list *list)
{
	vector_each (profile, list)
		vector_free(&profile->costs);
	vector_free(list);
}

void call_profiles_free(struct call_profiles *profiles)
{
	vector_each (function, &profiles->profiled) {
		for (size_t i = 0; i < STRATA; i++)
			free_list(&(*function)->strata[i].sample);
		free_list(&(*function)->longest);
		durations_free(&(*function)->durations);
		free(*function);
	}
	vector_each (call, &profiles->open) {
		vector_free(&call->profile.costs);
		vector_free(&call->stack);
	}
	vector_free(&profiles->profiled);
	vector_free(&profiles->paths);
	vector_free(&profiles->open);
	map_free(&profiles->by_name);
	map_free(&profiles->by_function);
	map_free(&profiles->children);
	map_free(&profiles->has_called);
}
