#include "analysis/outliers.h"

#include "analysis/slow_calls.h"

#include <math.h>

/* A path that fewer of the usual calls take than this is where a slow call parts from them. */
static const double rare_share = 0.02;

/* An excess below this share of its call's is put down to the caller. */
static const double minor_share = 0.05;

enum { BRIEF_INTERRUPT = 20000 }; /* in nanoseconds */

/* An inlined function has no entry to tell by, and a compiler may move so many of its instructions out of the
 * branch that calls it. */
enum { STRAY_INSTRUCTIONS = 8 };

/* The mean of the usual calls on one path. */
struct usual_cost {
	double presence; /* the share of them that take it */
	double entries, time, instructions;
	double instructions_within; /* with the paths below */
};

struct raw_excess {
	double time[TIME_WAITING + 1], instructions;
};

/* What is worked out for each path: first for the slow call at hand, then summed over all of them. */
struct path_state {
	struct usual_cost usual;

	uint64_t instructions_within;
	uint32_t lead;	 /* the path that gets its excess */
	bool is_claimed; /* and so do all paths below it */
	struct raw_excess excess;

	struct slow_cause cause;
	double excess_within, slow_entries;
	double repeated_calls; /* the slow calls that enter it more often than usual */
};

struct comparer {
	const struct call_profiles *profiles;
	const struct profiled_path *paths;
	struct path_state *states;
	struct explanation *explanation;
	double usual_count, usual_duration, time_per_instruction;
};

static double one_if_zero(double divisor)
{
	return divisor != 0 ? divisor : 1;
}

static bool is_root(const struct comparer *comparer, uint32_t path)
{
	return comparer->paths[path].parent == path;
}

static void add_usual(struct comparer *comparer, const struct call_profile *profile, double weight)
{
	comparer->usual_count += weight;
	comparer->usual_duration += weight * (double)profile->duration;
	vector_each (cost, &profile->costs) {
		struct usual_cost *usual = &comparer->states[cost->path].usual;
		usual->presence += weight;
		usual->entries += weight * (double)cost->entries;
		usual->time += weight * (double)cost->time;
		usual->instructions += weight * (double)cost->instructions;
	}
}

static void sort_out(struct comparer *comparer, const struct call_profile_list *list, uint64_t call_count)
{
	vector_each (profile, list) {
		double weight = (double)call_count / (double)list->count;
		if (profile->duration > comparer->explanation->threshold)
			vector_push(&comparer->explanation->calls, (struct slow_call){profile, weight});
		else
			add_usual(comparer, profile, weight);
	}
}

static void average_usual(struct comparer *comparer, const uint32_t *paths, size_t count)
{
	double user_time = 0, scale = comparer->usual_count != 0 ? 1 / comparer->usual_count : 0;
	for (size_t i = count; i--;) {
		struct usual_cost *usual = &comparer->states[paths[i]].usual;
		usual->entries /= one_if_zero(usual->presence);
		usual->presence *= scale;
		usual->time *= scale;
		usual->instructions *= scale;
		usual->instructions_within += usual->instructions;
		if (i)
			comparer->states[comparer->paths[paths[i]].parent].usual.instructions_within +=
				usual->instructions_within;
		user_time += comparer->paths[paths[i]].time_kind == TIME_IN_USER_CODE ? usual->time : 0;
	}
	comparer->usual_duration *= scale;
	comparer->time_per_instruction =
		user_time / one_if_zero(comparer->states[paths[0]].usual.instructions_within);
}

static bool is_inlined(const struct comparer *comparer, uint32_t path)
{
	return function_get(comparer->profiles->functions, comparer->paths[path].function)->traits &
	       FUNCTION_IS_INLINED;
}

static bool may_be_incident(const struct comparer *comparer, uint32_t path)
{
	const struct profiled_path *at = &comparer->paths[path];
	return at->function == FUNCTION_INTERRUPT || at->function == FUNCTION_GAP || at->binds_symbol;
}

static bool is_rare(const struct comparer *comparer, uint32_t path)
{
	const struct path_state *state = &comparer->states[path];
	double usual = state->usual.instructions_within;
	return state->usual.presence < rare_share || may_be_incident(comparer, path) ||
	       (is_inlined(comparer, path) &&
		state->usual.instructions_within <= (double)STRAY_INSTRUCTIONS &&
		usual < rare_share * (double)state->instructions_within);
}

/* If a function is called more often, the calls part in its caller, which decides that. */
static bool is_repeated(const struct comparer *comparer, const struct path_cost *cost)
{
	return (double)cost->entries > 2 * comparer->states[cost->path].usual.entries + 1;
}

static void choose_lead(struct comparer *comparer, const struct path_cost *cost, double weight)
{
	struct path_state *state = &comparer->states[cost->path];
	const struct path_state *parent = &comparer->states[comparer->paths[cost->path].parent];
	state->lead = cost->path;
	state->is_claimed = false;
	if (is_root(comparer, cost->path))
		return;
	if (parent->is_claimed) {
		state->lead = parent->lead;
		state->is_claimed = true;
	} else if (is_rare(comparer, cost->path)) {
		state->is_claimed = state->cause.is_rare = true;
	} else if (is_repeated(comparer, cost) && !is_inlined(comparer, cost->path)) {
		state->lead = parent->lead;
		state->is_claimed = true;
		state->repeated_calls += weight;
		state->slow_entries += weight * (double)cost->entries;
	}
}

static double raw_sum(const struct raw_excess *excess)
{
	return excess->time[TIME_IN_USER_CODE] + excess->time[TIME_IN_KERNEL] + excess->time[TIME_WAITING];
}

static void move_excess(struct raw_excess *to, struct raw_excess *from)
{
	for (size_t kind = 0; kind < COUNT_OF(to->time); kind++)
		to->time[kind] += from->time[kind];
	to->instructions += from->instructions;
	*from = (struct raw_excess){0};
}

static double minor_excess(const struct comparer *comparer, const struct slow_call *call)
{
	return minor_share * ((double)call->profile->duration - comparer->usual_duration);
}

/* Leaves the call's excess on the paths that lead its causes. */
static void attribute(struct comparer *comparer, const struct slow_call *call)
{
	const struct path_cost *costs = call->profile->costs.at;
	size_t count = call->profile->costs.count;
	for (size_t i = 0; i < count; i++)
		comparer->states[costs[i].path].instructions_within = costs[i].instructions;
	for (size_t i = count; --i;)
		comparer->states[comparer->paths[costs[i].path].parent].instructions_within +=
			comparer->states[costs[i].path].instructions_within;
	for (size_t i = 0; i < count; i++) {
		struct path_state *state = &comparer->states[costs[i].path];
		choose_lead(comparer, &costs[i], call->weight);
		state->excess = (struct raw_excess){.instructions = (double)costs[i].instructions -
								    state->usual.instructions};
		state->excess.time[comparer->paths[costs[i].path].time_kind] =
			(double)costs[i].time - state->usual.time;
		state->excess_within += call->weight * raw_sum(&state->excess);
	}

	double minor = minor_excess(comparer, call);
	double slow_by_itself = (double)comparer->explanation->threshold;
	for (size_t i = count; --i;) {
		uint32_t path = costs[i].path;
		struct path_state *state = &comparer->states[path];
		bool stands_alone =
			raw_sum(&state->excess) >= (state->is_claimed ? MIN(minor, slow_by_itself) : minor);
		if (state->lead != path)
			move_excess(&comparer->states[state->lead].excess, &state->excess);
		else if (!stands_alone && !may_be_incident(comparer, path))
			move_excess(&comparer->states[comparer->paths[path].parent].excess, &state->excess);
	}
}

/* Added instructions are priced as the usual ones; time beyond that is slower instructions. Text has no
 * counts. */
static struct excess split(const struct comparer *comparer, const struct raw_excess *raw)
{
	double user = fmax(raw->time[TIME_IN_USER_CODE], 0);
	double more = fmin(user, fmax(raw->instructions, 0) * comparer->time_per_instruction);
	return (struct excess){more, user - more, fmax(raw->time[TIME_IN_KERNEL], 0),
			       fmax(raw->time[TIME_WAITING], 0)};
}

static enum incident incident_at(const struct comparer *comparer, uint32_t path)
{
	if (comparer->paths[path].function == FUNCTION_GAP)
		return INCIDENT_GAP;
	if (!may_be_incident(comparer, path) || is_root(comparer, path) ||
	    raw_sum(&comparer->states[path].excess) >= (double)BRIEF_INTERRUPT)
		return INCIDENT_NONE;
	return comparer->paths[path].binds_symbol ? INCIDENT_BINDING : INCIDENT_INTERRUPT;
}

static void classify(const struct comparer *comparer, struct slow_call *call)
{
	const struct profiled_function *function = comparer->explanation->function;
	double rest = (double)call->profile->duration, largest = -INFINITY;
	enum incident incident = INCIDENT_NONE;
	call->main_path = function->path;
	vector_each (cost, &call->profile->costs) {
		double excess = raw_sum(&comparer->states[cost->path].excess);
		if (incident_at(comparer, cost->path) && excess > 0) {
			incident = incident_at(comparer, cost->path);
			rest -= excess;
		} else if (excess > largest) {
			largest = excess;
			call->main_path = cost->path;
		}
	}
	const struct path_state *main = &comparer->states[call->main_path];
	struct excess excess = split(comparer, &main->excess);
	bool is_within_error = !main->is_claimed && largest < (double)CLOCK_ERROR &&
			       excess.slower_instructions > largest / 2;
	if (call->profile->is_first &&
	    (double)function->first_call_count <= minor_share * comparer->usual_count)
		call->incident = INCIDENT_FIRST_CALL;
	else if (incident && (rest <= (double)comparer->explanation->threshold || is_within_error))
		call->incident = incident;
	else if (is_within_error)
		call->incident = INCIDENT_TIMING;
}

static void add_to_cause(struct slow_cause *cause, struct excess excess, double weight)
{
	cause->excess.more_instructions += weight * excess.more_instructions;
	cause->excess.slower_instructions += weight * excess.slower_instructions;
	cause->excess.kernel += weight * excess.kernel;
	cause->excess.waiting += weight * excess.waiting;
}

static bool is_cause(const struct comparer *comparer, uint32_t path)
{
	return raw_sum(&comparer->states[path].excess) > 0 && !incident_at(comparer, path);
}

/* A slow call may also leave out some of the usual work. Its causes then cost it less than they took, and
 * this is the share that remains. */
static double net_share(const struct comparer *comparer, const struct call_profile *profile)
{
	double gross = 0, net = (double)profile->duration - comparer->usual_duration;
	vector_each (cost, &profile->costs) {
		const struct raw_excess *excess = &comparer->states[cost->path].excess;
		if (is_cause(comparer, cost->path))
			gross += excess_sum(split(comparer, excess));
		else if (incident_at(comparer, cost->path))
			net -= raw_sum(excess);
	}
	return net > 0 && net < gross ? net / gross : 1;
}

static void compare_call(struct comparer *comparer, struct slow_call *call)
{
	struct explanation *explanation = comparer->explanation;
	attribute(comparer, call);
	classify(comparer, call);
	explanation->incident_counts[call->incident] += call->weight;
	if (call->incident)
		return;
	explanation->call_count += call->weight;
	comparer->states[call->main_path].cause.is_main = true;
	double weight = call->weight * net_share(comparer, call->profile);
	vector_each (cost, &call->profile->costs) {
		struct path_state *state = &comparer->states[cost->path];
		if (!is_cause(comparer, cost->path))
			continue;
		struct excess excess = split(comparer, &state->excess);
		explanation->excess += weight * excess_sum(excess);
		if (is_root(comparer, cost->path) && cost->path != call->main_path &&
		    excess_sum(excess) < minor_excess(comparer, call))
			continue; /* only what was too small for a cause elsewhere */
		add_to_cause(&state->cause, excess, weight);
		state->cause.call_count += call->weight;
	}
}

/* Fills in where each cause's excess goes. `paths` are the function's, parents first. */
static void find_inner_paths(struct comparer *comparer, const uint32_t *paths, size_t count)
{
	struct path_state *states = comparer->states;
	for (size_t i = 0; i < count; i++)
		states[paths[i]].cause.inner_path = states[paths[i]].cause.path = paths[i];
	for (size_t i = count; --i;)
		states[comparer->paths[paths[i]].parent].excess_within += states[paths[i]].excess_within;
	for (size_t i = count; --i;) {
		const struct path_state *state = &states[paths[i]];
		struct path_state *parent = &states[comparer->paths[paths[i]].parent];
		struct slow_cause *outer = &parent->cause;
		if (state->excess_within > parent->excess_within / 2)
			outer->inner_path = state->cause.inner_path;
		if (state->repeated_calls != 0 &&
		    (!outer->repeated_path ||
		     state->excess_within > states[outer->repeated_path].excess_within)) {
			outer->repeated_path = paths[i];
			outer->entries = state->slow_entries / state->repeated_calls;
			outer->usual_entries = state->usual.entries;
		}
	}
}

static int largest_cause_first(const void *left, const void *right)
{
	const struct slow_cause *a = left, *b = right;
	return COMPARE(excess_sum(b->excess), excess_sum(a->excess)) ?: COMPARE(a->path, b->path);
}

/* One call in the source can be several paths: the compiler may have copied it, or its caller may recurse. */
static bool is_same_cause(const struct comparer *comparer, const struct slow_cause *a,
			  const struct slow_cause *b)
{
	const struct profiled_path *paths = comparer->paths, *a_path = &paths[a->path],
				   *b_path = &paths[b->path];
	return a_path->function == b_path->function &&
	       paths[a_path->parent].function == paths[b_path->parent].function &&
	       a->called_at.line == b->called_at.line && a->reached_from.line == b->reached_from.line;
}

static struct slow_cause *find_cause(const struct comparer *comparer, const struct slow_cause *wanted)
{
	vector_each (cause, &comparer->explanation->causes)
		if (is_same_cause(comparer, cause, wanted))
			return cause;
	return NULL;
}

static void complete_cause(const struct comparer *comparer, struct slow_cause *cause)
{
	uint32_t outermost = cause->path;
	while (comparer->paths[outermost].depth > 1)
		outermost = comparer->paths[outermost].parent;
	cause->called_at = path_called_at(comparer->profiles, cause->path);
	cause->reached_from = path_called_at(comparer->profiles, outermost);
	cause->inner_share = comparer->states[cause->inner_path].excess_within /
			     one_if_zero(comparer->states[cause->path].excess_within);
	comparer->states[cause->path].cause = *cause;
}

static void list_causes(struct comparer *comparer, const uint32_t *paths, size_t count)
{
	enum { MOST_CAUSES = 256 };
	struct explanation *explanation = comparer->explanation;
	VECTOR(struct slow_cause) all = {0};
	for (size_t i = 0; i < count; i++)
		if (comparer->states[paths[i]].cause.call_count != 0)
			vector_push(&all, comparer->states[paths[i]].cause);
	vector_sort(&all, largest_cause_first);
	all.count = MIN(all.count, MOST_CAUSES);
	vector_each (cause, &all) {
		complete_cause(comparer, cause);
		struct slow_cause *same = find_cause(comparer, cause);
		if (same) {
			add_to_cause(same, cause->excess, 1);
			same->call_count =
				fmin(same->call_count + cause->call_count, explanation->call_count);
			same->is_main |= cause->is_main;
		} else {
			vector_push(&explanation->causes, *cause);
		}
	}
	vector_sort(&explanation->causes, largest_cause_first);
	vector_each (call, &explanation->calls)
		if (!call->incident)
			call->cause = find_cause(comparer, &comparer->states[call->main_path].cause);
	vector_free(&all);
}

static int longest_call_first(const void *left, const void *right)
{
	const struct call_profile *a = ((const struct slow_call *)left)->profile,
				  *b = ((const struct slow_call *)right)->profile;
	return COMPARE(b->duration, a->duration) ?: COMPARE(a->start, b->start) ?: COMPARE(a->thread->index, b->thread->index);
}

static void explain(struct comparer *comparer, const uint32_t *paths, size_t count)
{
	struct explanation *explanation = comparer->explanation;
	const struct profiled_function *function = explanation->function;
	explanation->threshold = slow_call_threshold(&function->durations);
	sort_out(comparer, &function->longest, function->longest.count);
	for (size_t i = 0; i < STRATA; i++)
		sort_out(comparer, &function->strata[i].sample, function->strata[i].call_count);
	average_usual(comparer, paths, count);
	vector_sort(&explanation->calls, longest_call_first);
	vector_each (call, &explanation->calls)
		compare_call(comparer, call);
	find_inner_paths(comparer, paths, count);
	list_causes(comparer, paths, count);
}

static int largest_excess_first(const void *left, const void *right)
{
	const struct explanation *a = left, *b = right;
	return COMPARE(b->excess, a->excess) ?: strcmp(a->function->name, b->function->name);
}

struct path_list {
	uint32_t *at;
	size_t count, capacity;
};

/* Indexed by the path of each profiled function: that one and those below it, in order. */
static struct path_list *paths_by_root(const struct call_profiles *profiles)
{
	struct path_list *lists = allocate_zeroed(profiles->paths.count + 1, sizeof *lists);
	AUTO_FREE uint32_t *roots = allocate_zeroed(profiles->paths.count + 1, sizeof *roots);
	for (uint32_t path = 0; path < profiles->paths.count; path++) {
		uint32_t parent = profiles->paths.at[path].parent;
		roots[path] = parent == path ? path : roots[parent];
		vector_push(&lists[roots[path]], path);
	}
	return lists;
}

struct explanations outliers_explain(const struct call_profiles *profiles)
{
	struct explanations all = {0};
	AUTO_FREE struct path_state *states = allocate_zeroed(profiles->paths.count + 1, sizeof *states);
	AUTO_FREE struct path_list *lists = paths_by_root(profiles);
	vector_each (function, &profiles->profiled) {
		struct path_list *paths = &lists[(*function)->path];
		vector_push(&all, (struct explanation){*function});
		explain(&(struct comparer){profiles, profiles->paths.at, states, &vector_last(&all)},
			paths->at, paths->count);
		vector_free(paths);
	}
	vector_sort(&all, largest_excess_first);
	return all;
}

void explanations_free(struct explanations *all)
{
	vector_each (explanation, all) {
		vector_free(&explanation->causes);
		vector_free(&explanation->calls);
	}
	vector_free(all);
}
