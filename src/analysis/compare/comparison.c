#include "analysis/compare/comparison.h"

#include "analysis/compare/moves.h"
#include "analysis/compare/waits.h"

#include <math.h>

const char *const change_kind_names[CHANGE_KINDS] = {"grew", "shrank", "new", "gone", "moved"};

/* Shares of the baseline's whole. From the first on a function is judged, and from the second a change is
 * listed. From the third, a gate is inconclusive unless the data rules out the function's growth. */
static const double judged_share = 0.01, listed_share = 0.0001, large_share = 0.1;

/* The risk of a false alarm is divided among the tests, and among functions by their weight. So a crowd of
 * small ones does not blunt the test of a large one. */
static const double risk = 1 - (double)CONFIDENCE_PERCENT / 100.0;
static const double risk_shares[] = {[MEASURE_SELF] = 0.7, [MEASURE_TOTAL] = 0.2, [MEASURE_WHOLE] = 0.1};

/* Machines of one kind differ by about this much. Any slowdown beyond it is put down to the program. */
static const double largest_slowdown = 1.5;

static bool has_gate(const struct comparison *comparison)
{
	return comparison->most_percent >= 0;
}

static double usual_whole(const struct comparison *comparison)
{
	return comparison->graph.functions.at[MATCHED_ROOT].side[BEFORE].total *
	       comparison->noise.slowdown.factor;
}

/* The dynamic linker goes over all environment variables, which differ from job to job, so it counts only
 * towards the whole.
 *
 * The kernel's time in a process includes interrupts, and faults whose cost is up to the host. These come in
 * bursts that no spread foretells, so there a function must be large to be judged. */
static double least_judged(const struct comparison *comparison, const struct matched_function *function)
{
	const struct identity *identity = matched_identity(function);
	if (identity_is_in_linker(identity) || waits_is_for_cpu(identity->name))
		return INFINITY;
	bool is_kernel = program_name_is_of_kernel(identity->program) ||
			 strcmp(identity->name, "[interrupt]") == 0 ||
			 strcmp(identity->name, "[not sampled]") == 0;
	return (is_kernel && comparison->noise.depends_on_machine ? large_share : judged_share) *
	       usual_whole(comparison);
}

/* About as many as a call, a prologue and an epilogue take. */
enum { INSTRUCTIONS_PER_CALL = 8 };

static bool counts_instructions(const struct comparison *comparison)
{
	return comparison->graph.runs[AFTER]->weight == WEIGHT_INSTRUCTIONS;
}

/* A call costs something, and the code around it is compiled anew, so work that moves does not arrive to the
 * last instruction. */
static double cost_of_moving(const struct comparison *comparison, const struct matched_function *function)
{
	if (function->moved <= 0 || function->move < MOVE_INLINED)
		return 0;
	double calls = MAX(function->side[AFTER].calls - function->side[BEFORE].calls, 0);
	return MAX(function->moved / 10,
		   counts_instructions(comparison)
			   ? MIN(calls * (double)INSTRUCTIONS_PER_CALL, function->moved * 2)
			   : 0);
}

/* A call of memcmp or its like takes a few instructions more if a buffer happens to lie near the end of a
 * page. So does that of a function whose first instructions were in its callers, until the compiler gave up a
 * clone. More calls are not excused. */
static double cost_of_chance(const struct comparison *comparison, const struct matched_function *function)
{
	const struct amounts *sides = function->side;
	if (!counts_instructions(comparison) || sides[BEFORE].calls == 0 || function->move == MOVE_VARIANT ||
	    !(matched_identity(function)->is_variant ||
	      identity_is_other_clone(&function->identity[BEFORE], &function->identity[AFTER])))
		return 0;
	double dearer = sides[AFTER].self - sides[BEFORE].self * sides[AFTER].calls / sides[BEFORE].calls;
	return MIN(MAX(dearer, 0), sides[AFTER].calls * (double)INSTRUCTIONS_PER_CALL);
}

/* What a function may grow by beyond the threshold. It still counts towards the whole. */
static double allowance_of(const struct comparison *comparison, const struct matched_function *function)
{
	return cost_of_moving(comparison, function) + cost_of_chance(comparison, function);
}

/* The most that a change may come to. The tiny term is for rounding. */
static double limit_of(const struct comparison *comparison, const struct change *change, double percent)
{
	return change->expected * (1 + percent / 100 + 1e-12) +
	       (change->measure == MEASURE_SELF ? allowance_of(comparison, change->function) : 0);
}

static void set_bounds(const struct comparison *comparison, struct change *change, double own_risk)
{
	struct uncertainty uncertainty =
		noise_uncertainty(&comparison->noise, change->function, change->measure);
	change->least = uncertainty_lower_bound(&uncertainty, change->after, own_risk);

	/* To pass, every function must be below the threshold, so this risk need not be divided. */
	change->most = uncertainty_upper_bound(&uncertainty, change->after, risk);
	change->is_significant =
		change->after > change->expected
			? change->least > change->expected
			: uncertainty_upper_bound(&uncertainty, change->after, own_risk) < change->expected;
}

static bool exceeds(const struct comparison *comparison, const struct change *change)
{
	return has_gate(comparison) && change->least > limit_of(comparison, change, comparison->most_percent);
}

static enum change_kind kind_of(const struct comparison *comparison, const struct change *change)
{
	static const double usual_percent = 2, least_part_moved = 0.25;
	const struct matched_function *function = change->function;
	double percent = has_gate(comparison) ? comparison->most_percent : usual_percent;
	bool has_grown = change->is_significant && change->after > limit_of(comparison, change, percent);
	bool has_shrunk = change->is_significant &&
			  change->after < change->expected * (1 - usual_percent / 100) &&
			  fabs(function->moved) < least_part_moved * (change->before - change->after);
	if (function->move && !has_grown && !has_shrunk)
		return CHANGE_MOVED;
	if (!matched_has(function, AFTER))
		return CHANGE_GONE;
	if (!matched_has(function, BEFORE) && !function->move)
		return CHANGE_NEW;
	return change->after > (change->is_significant ? change->expected : change->before) ? CHANGE_GREW
											    : CHANGE_SHRANK;
}

/* Of the doubts about large functions, the one that is hardest to settle stands for all. A small function is
 * in doubt only if it seems to have grown too much, and would have failed were it the only one. */
static void consider_doubt(struct comparison *comparison, const struct change *change, double own_risk)
{
	static const double finest_percent = 1;
	double limit = limit_of(comparison, change, comparison->most_percent);
	if (!has_gate(comparison) || change->fails || change->most <= limit)
		return;
	struct uncertainty uncertainty =
		noise_uncertainty(&comparison->noise, change->function, change->measure);
	bool is_large = change->after >= large_share * usual_whole(comparison);
	if (!is_large && (comparison->doubt.change.function ||
			  uncertainty_lower_bound(&uncertainty, change->after, risk) <= limit))
		return;
	double least_gap = MAX(comparison->most_percent, finest_percent) / 100 * change->expected;
	double runs = change->after > limit
			      ? uncertainty_runs_needed(&uncertainty, limit,
							MAX(change->after, limit + least_gap), own_risk)
			      : uncertainty_runs_needed(&uncertainty, change->after,
							MAX(limit, change->after + least_gap / 2), risk);
	runs = MAX(runs, floor((double)SIDES / uncertainty.inverse_runs) + 1);
	if (runs > comparison->doubt.runs_needed ||
	    comparison->doubt.change.after < large_share * usual_whole(comparison))
		comparison->doubt = (struct doubt){*change, runs};
}

static bool has_large_function(const struct comparison *comparison)
{
	vector_each (function, &comparison->graph.functions)
		if (function->side[AFTER].self >= large_share * usual_whole(comparison))
			return true;
	return false;
}

static void judge_whole(struct comparison *comparison)
{
	const struct matched_function *root = &comparison->graph.functions.at[MATCHED_ROOT];
	struct change *whole = &comparison->whole;
	bool is_alone = comparison->scope == GATE_WHOLE;
	double own_risk = is_alone ? risk : risk * risk_shares[MEASURE_WHOLE];
	*whole = (struct change){root, MEASURE_WHOLE, .before = root->side[BEFORE].total,
				 .after = root->side[AFTER].total};
	whole->expected = whole->before *
			  (is_alone ? 1 : MIN(MAX(comparison->noise.slowdown.factor, 1), largest_slowdown));
	whole->expected +=
		comparison->graph.growth_by_variants + (is_alone ? 0 : comparison->graph.growth_by_load);
	set_bounds(comparison, whole, own_risk);
	whole->kind = whole->after > whole->before ? CHANGE_GREW : CHANGE_SHRANK;
	whole->fails = exceeds(comparison, whole);
	if (is_alone ||
	    !has_large_function(comparison)) /* or those stand for it, without the machine's noise */
		consider_doubt(comparison, whole, own_risk);
}

static void judge_function(struct comparison *comparison, const struct matched_function *function)
{
	const struct amounts *whole = comparison->whole.function->side;
	struct change change = {function, MEASURE_SELF, .before = function->side[BEFORE].self,
				.after = function->side[AFTER].self};
	change.expected = MAX(change.before * function->slowdown + function->moved, 0);
	double size = MAX(fabs(change.after - change.before), fabs(change.after - change.expected));
	bool is_judged =
		comparison->scope == GATE_FUNCTIONS && change.after >= least_judged(comparison, function);
	bool is_listed = (function->move ? MAX(change.before, change.after) : size) >
			 listed_share * whole[BEFORE].total;
	if ((!is_judged && !is_listed) || change.before + change.after == 0)
		return;

	double share = (change.before + change.after) / (whole[BEFORE].total + whole[AFTER].total);
	double own_risk = risk * risk_shares[MEASURE_SELF] * share;
	set_bounds(comparison, &change, own_risk);
	change.kind = kind_of(comparison, &change);
	change.fails = is_judged && change.after > 0 && exceeds(comparison, &change);
	if (is_judged)
		consider_doubt(comparison, &change, own_risk);
	comparison->failures += change.fails;
	if (is_listed || change.fails)
		vector_push(&comparison->changes, change);
}

/* Shares each function's growth out among the nodes where it grew, and adds up the subtrees. */
static double *spread_over_tree(const struct comparison *comparison, const double *growths)
{
	const struct matched_graph *graph = &comparison->graph;
	AUTO_FREE double *sums = allocate_zeroed(graph->functions.count, sizeof *sums);
	double *below = allocate_zeroed(graph->nodes.count, sizeof *below);
	for (size_t i = 1; i < graph->nodes.count; i++) {
		const struct matched_node *node = &graph->nodes.at[i];
		const struct matched_function *function = &graph->functions.at[node->function];
		double own = node->self[AFTER] - node->self[BEFORE] * function->slowdown;
		if (!graph->has_stacks)
			own = matched_has(function, AFTER) ? node->self[AFTER] : node->self[BEFORE];
		else if (growths[node->function] < 0)
			own = -own;
		sums[node->function] += below[i] = MAX(own, 0);
	}
	for (size_t i = 1; i < graph->nodes.count; i++)
		if (below[i] != 0)
			below[i] *= growths[graph->nodes.at[i].function] / sums[graph->nodes.at[i].function];
	for (size_t i = graph->nodes.count; --i > MATCHED_ROOT;)
		below[graph->nodes.at[i].parent] += below[i];
	return below;
}

/* By function: the growth below it that no move explains. A recursion counts more than once. */
static double *find_growth_of_totals(const struct comparison *comparison)
{
	const struct matched_graph *graph = &comparison->graph;
	double *growths = allocate_zeroed(graph->functions.count, sizeof *growths);
	for (size_t i = 1; i < graph->functions.count; i++) {
		const struct matched_function *function = &graph->functions.at[i];
		growths[i] = function->side[AFTER].self - function->side[BEFORE].self * function->slowdown -
			     function->moved - cost_of_chance(comparison, function);
	}
	vector_each (change, &comparison->changes)
		if (change->kind == CHANGE_MOVED && change->function->moved != 0)
			growths[change->function - graph->functions.at] = 0;
	AUTO_FREE double *below = spread_over_tree(comparison, growths);
	memset(growths, 0, graph->functions.count * sizeof *growths);
	for (size_t i = 1; i < graph->nodes.count; i++)
		growths[graph->nodes.at[i].function] += below[i];
	return growths;
}

/* Growth can be spread so thinly over a function's callees that none of them fails. Then the function does,
 * with all that it calls. It is the one that shows this most clearly. */
static void judge_totals(struct comparison *comparison)
{
	const struct matched_graph *graph = &comparison->graph;
	double least = judged_share * usual_whole(comparison), all = 0, clearest = 0;
	AUTO_FREE double *growths = find_growth_of_totals(comparison);
	struct change found = {0};
	vector_each (function, &graph->functions)
		all += function->side[AFTER].total >= least ? function->side[AFTER].total : 0;
	for (size_t i = 1; i < graph->functions.count; i++) {
		const struct matched_function *function = &graph->functions.at[i];
		struct change change = {function, MEASURE_TOTAL,
					matched_has(function, BEFORE) ? CHANGE_GREW : CHANGE_NEW,
					function->side[BEFORE].total, function->side[AFTER].total};
		if (growths[i] < least)
			continue;
		double slowdown = noise_uncertainty(&comparison->noise, function, MEASURE_TOTAL).slowdown;
		double growth = MIN(growths[i], change.after - change.before * slowdown);
		if (growth < least_judged(comparison, function) || growth <= 0)
			continue;
		change.expected = change.after - growth;
		set_bounds(comparison, &change, risk * risk_shares[MEASURE_TOTAL] * change.after / all);
		change.fails = exceeds(comparison, &change);
		if (change.fails && growth * growth / change.after > clearest) {
			clearest = growth * growth / change.after;
			found = change;
		}
	}
	if (found.fails) {
		vector_push(&comparison->changes, found);
		comparison->failures++;
	}
}

static double size_of(const struct change *change)
{
	if (change->kind == CHANGE_MOVED)
		return change->function->moved != 0 ? fabs(change->function->moved) : change->after;
	return fabs(change->after - change->before -
		    (change->measure == MEASURE_SELF ? change->function->moved : 0));
}

static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	if ((a->kind == CHANGE_MOVED) != (b->kind == CHANGE_MOVED))
		return COMPARE(a->kind, b->kind);
	if (size_of(a) != size_of(b))
		return COMPARE(size_of(b), size_of(a));
	const struct identity *x = matched_identity(a->function), *y = matched_identity(b->function);
	return strcmp(x->shown_name, y->shown_name) ?: strcmp(x->program, y->program) ?: COMPARE(a->measure, b->measure);
}

static void explain(struct comparison *comparison)
{
	const struct matched_graph *graph = &comparison->graph;
	AUTO_FREE double *growths = allocate_zeroed(graph->functions.count, sizeof *growths);
	struct causes causes;
	causes_init(&causes, graph, comparison->noise.slowdown.factor);
	vector_each (change, &comparison->changes) {
		uint32_t index = (uint32_t)(change->function - graph->functions.at);
		enum side heavier =
			change->kind == CHANGE_SHRANK || change->kind == CHANGE_GONE ? BEFORE : AFTER;
		if (change->kind == CHANGE_MOVED)
			change->cause = causes_locate(&causes, index);
		else
			change->cause = causes_find(&causes, index, heavier, change->expected, change->after);
		if (change->measure == MEASURE_SELF && change->kind != CHANGE_MOVED && change->is_significant)
			growths[index] = change->after - change->expected;
	}
	causes_deinit(&causes);
	comparison->growth_below = spread_over_tree(comparison, growths);
}

struct comparison *comparison_new(const struct runs *before, const struct runs *after, double most_percent,
				  enum gate_scope scope)
{
	struct comparison *comparison = NEW(struct comparison);
	struct matched_graph *graph = &comparison->graph;
	comparison->most_percent = most_percent;
	comparison->scope = scope;
	matched_graph_build(graph, before, after);
	noise_init(&comparison->noise, graph);
	moves_find(graph, comparison->noise.slowdown.factor);

	judge_whole(comparison);
	for (size_t i = 1; i < graph->functions.count; i++)
		judge_function(comparison, &graph->functions.at[i]);
	if (has_gate(comparison) && scope == GATE_FUNCTIONS && graph->has_stacks && !comparison->failures)
		judge_totals(comparison);
	vector_sort(&comparison->changes, largest_first);
	explain(comparison);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	free(comparison->growth_below);
	vector_free(&comparison->changes);
	noise_deinit(&comparison->noise);
	matched_graph_free(&comparison->graph);
	free(comparison);
}
