#include "analysis/compare/wording.h"

#include "analysis/compare/waits.h"
#include "symbols/name.h"

#include <math.h>
#include <stdio.h>

uint64_t rounded(double amount)
{
	return amount >= 0x1p64 ? UINT64_MAX : amount > 0 ? (uint64_t)(amount + 0.5) : 0;
}

struct short_text show_change(double before, double after)
{
	struct short_text shown = {"new"};
	if (before > 0 || after == 0)
		snprintf(shown.text, sizeof shown.text, "%+.2f%%", percent_change(before, after));
	return shown;
}

/* A sentence has room only for scopes and the name. A script's anonymous function has nothing but its place.
 */
static void add_function(const struct wording *wording, const struct matched_function *function)
{
	const char *name = matched_identity(function)->shown_name;
	AUTO_FREE char *plain = name_without(name, NAME_DECORATIONS);
	wording->add_name(wording->out, *plain && !waits_is_wait(name) ? plain : name);
}

static struct short_text show_mean(const struct wording *wording, double weight)
{
	return show_weight(wording->settings, rounded(weight));
}

void wording_add_verdict(const struct wording *wording, const char *baseline_name)
{
	const struct comparison *comparison = wording->comparison;
	struct buffer *out = wording->out;
	bool is_doubtful = comparison->doubt.change.function;
	if (comparison->most_percent < 0)
		buffer_add_text(out, "Compared with ");
	else if (comparison->whole.fails)
		buffer_add_text(out, "The whole grew");
	else if (comparison->failures)
		buffer_printf(out, "%zu function%s grew", comparison->failures, plural(comparison->failures));
	else if (comparison->scope == GATE_WHOLE)
		buffer_add_text(out, is_doubtful ? "The whole is not shown to have grown"
						 : "The whole did not grow");
	else
		buffer_add_text(out, is_doubtful ? "Nothing is shown to have grown" : "Nothing grew");
	if (comparison->most_percent >= 0)
		buffer_printf(out, " by more than %g%% since ", comparison->most_percent);
	wording->add_name(out, baseline_name);
}

void wording_add_whole(const struct wording *wording)
{
	const struct output_settings *settings = wording->settings;
	const struct change *whole = &wording->comparison->whole;
	size_t before = wording->comparison->graph.runs[BEFORE]->list.count;
	size_t after = wording->comparison->graph.runs[AFTER]->list.count;
	buffer_add_text(wording->out, show_mean(wording, whole->after).text);
	if (!settings->weighs_time)
		buffer_printf(wording->out, " %s", weight_unit(settings));
	if (settings->event) {
		buffer_add_text(wording->out, " of ");
		wording->add_name(wording->out, settings->event);
	}
	buffer_printf(wording->out, ", was %s (%s)", show_mean(wording, whole->before).text,
		      show_change(whole->before, whole->after).text);
	if (before > 1 || after > 1)
		buffer_printf(wording->out, " per run, in %zu run%s against the baseline's %zu", after,
			      plural(after), before);
}

static void add_renaming(const struct wording *wording, const struct matched_function *function)
{
	const struct identity *before = &function->identity[BEFORE], *after = &function->identity[AFTER];
	bool has_new_name = before->shown_name != after->shown_name;
	buffer_add_text(wording->out, function->move == MOVE_VARIANT ? "another variant of "
				      : has_new_name		     ? "was "
								     : "was in ");
	wording->add_name(wording->out, has_new_name ? before->shown_name : before->program);
}

static void add_move(const struct wording *wording, const struct matched_function *function)
{
	static const char *const phrases[][2] = {[MOVE_INLINED] = {"inlined into", "has inlined"},
						 [MOVE_OUTLINED] = {"hands work to", "split from"},
						 [MOVE_REPLACED] = {"replaced by", "replaces"}};
	if (function->move < MOVE_INLINED) {
		add_renaming(wording, function);
		return;
	}
	buffer_printf(wording->out, "%s ", phrases[function->move][function->moved > 0]);
	add_function(wording, &wording->comparison->graph.functions.at[function->partner]);
}

static struct short_text show_calls(double calls)
{
	struct short_text shown = show_count(rounded(calls));
	if (calls < 10 && calls != floor(calls))
		snprintf(shown.text, sizeof shown.text, "%.1f", calls);
	return shown;
}

static void add_call_count(const struct wording *wording, const struct cause *cause)
{
	bool has_ended = cause->calls[AFTER] == 0;
	if (cause->caller) {
		add_function(wording, cause->caller);
		buffer_add_text(wording->out, has_ended ? " no longer calls " : " calls ");
	}
	add_function(wording, cause->callee);
	if (!cause->caller)
		buffer_add_text(wording->out, has_ended ? " is no longer called" : " is called");
	if (!has_ended)
		buffer_printf(wording->out, " %s time%s", show_calls(cause->calls[AFTER]).text,
			      cause->calls[AFTER] == 1 ? "" : "s");
	buffer_printf(wording->out, ", was %s", show_calls(cause->calls[BEFORE]).text);
}

static struct short_text show_cost(const struct wording *wording, double weight)
{
	return wording->settings->weighs_time ? show_mean(wording, weight) : show_calls(weight);
}

static void add_call_cost(const struct wording *wording, const struct change *change)
{
	const double *calls = change->cause.calls;
	buffer_add_text(wording->out, "each call of ");
	add_function(wording, change->function);
	buffer_printf(wording->out, " costs %s, was %s (%s call%s",
		      show_cost(wording, change->after / calls[AFTER]).text,
		      show_cost(wording, change->expected / calls[BEFORE]).text,
		      show_calls(calls[AFTER]).text, calls[AFTER] == 1 ? "" : "s");
	if (calls[AFTER] != calls[BEFORE])
		buffer_printf(wording->out, ", was %s", show_calls(calls[BEFORE]).text);
	buffer_add_byte(wording->out, ')');
}

void wording_add_reason(const struct wording *wording, const struct change *change)
{
	if (change->cause.kind == CAUSE_CALL_COUNT)
		add_call_count(wording, &change->cause);
	else if (change->cause.kind == CAUSE_CALL_COST)
		add_call_cost(wording, change);
	if (change->function->move) {
		buffer_add_text(wording->out, change->cause.kind ? "; " : "");
		add_move(wording, change->function);
	}
}

static const struct identity *identity_at(const struct matched_graph *graph, uint32_t node)
{
	return matched_identity(&graph->functions.at[graph->nodes.at[node].function]);
}

/* The path of a wait ends in the function that waits, since the frames below it are always the same. */
static uint32_t end_of_path(const struct matched_graph *graph, uint32_t node)
{
	if (node == MATCHED_ROOT || !waits_is_wait(identity_at(graph, node)->name))
		return node;
	for (uint32_t at = node; at != MATCHED_ROOT; at = graph->nodes.at[at].parent)
		if (waits_can_own(identity_at(graph, at)->name, identity_at(graph, at)->program))
			return at;
	return node;
}

/* Goes up from the node as far as main, and takes out each loop of a recursion. The innermost call always
 * stays. */
void wording_add_path(const struct wording *wording, const struct change *change, size_t most_frames)
{
	enum { MOST_STEPS = 500 };
	const struct matched_graph *graph = &wording->comparison->graph;
	uint32_t functions[MOST_STEPS], node = end_of_path(graph, change->cause.node);
	size_t count = 0;
	for (int step = 0; step < MOST_STEPS && node != MATCHED_ROOT; step++) {
		size_t at = MIN(count, 1);
		while (at < count && functions[at] != graph->nodes.at[node].function)
			at++;
		functions[at] = graph->nodes.at[node].function;
		count = at + 1;
		bool is_main = strcmp(identity_at(graph, node)->name, "main") == 0;
		node = is_main ? MATCHED_ROOT : graph->nodes.at[node].parent;
	}
	if (count > most_frames || node != MATCHED_ROOT)
		buffer_add_text(wording->out, "... > ");
	for (size_t i = MIN(count, most_frames); i--;) {
		add_function(wording, &graph->functions.at[functions[i]]);
		buffer_add_text(wording->out, i ? " > " : "");
	}
}

/* By how many percent the machine was slower, or 0 if that is too little to speak of or is not allowed for.
 */
static double percent_slower(const struct comparison *comparison)
{
	static const double noticeable_percent = 3;
	double slower = percent_change(1, comparison->noise.slowdown.factor);
	return fabs(slower) >= noticeable_percent && comparison->scope == GATE_FUNCTIONS ? slower : 0;
}

static void add_size(const struct wording *wording, const struct change *change)
{
	const struct identity *identity = matched_identity(change->function);
	add_function(wording, change->function);
	if (*identity->shown_name == '[' && *identity->program) { /* as "[unnamed functions]" */
		buffer_add_text(wording->out, " of ");
		wording->add_name(wording->out, identity->program);
	}
	if (change->measure == MEASURE_TOTAL)
		buffer_add_text(wording->out, " with its callees");
	if (change->expected > 0)
		buffer_printf(wording->out, " %s by %.1f%%",
			      change->after > change->expected ? "grew" : "shrank",
			      fabs(percent_change(change->expected, change->after)));
	else
		buffer_printf(wording->out, " %s %s",
			      matched_has(change->function, BEFORE) ? "grew from nothing to" : "is new, at",
			      show_mean(wording, change->after).text);
	if (change->least < change->after && change->least > change->expected && change->expected > 0)
		buffer_printf(wording->out, " (at least %.1f%%)",
			      percent_change(change->expected, change->least));
	if (change->expected > 0 && percent_slower(wording->comparison) != 0)
		buffer_add_text(wording->out, " after allowing for the machine");
}

void wording_add_finding(const struct wording *wording, const struct change *change)
{
	enum { FRAMES_SHOWN = 5 };
	add_size(wording, change);
	if (change->cause.kind || change->function->move) {
		buffer_add_text(wording->out, ": ");
		wording_add_reason(wording, change);
	}
	if (wording->comparison->graph.nodes.at[change->cause.node].parent != MATCHED_ROOT) {
		buffer_add_text(wording->out, ", in ");
		wording_add_path(wording, change, FRAMES_SHOWN);
	}
}

static void start_sentence(struct buffer *out, size_t start)
{
	buffer_add_text(out, out->count > start ? " " : "");
}

static void add_excused(const struct wording *wording, size_t start, const char *subject, double growth)
{
	double whole = wording->comparison->whole.before;
	if (whole == 0 || fabs(growth) < whole / 1000)
		return;
	start_sentence(wording->out, start);
	buffer_printf(wording->out, "%s for %+.2f%%, which is not judged.", subject, 100 * growth / whole);
}

void wording_add_allowances(const struct wording *wording)
{
	const struct comparison *comparison = wording->comparison;
	struct buffer *out = wording->out;
	size_t start = out->count;
	double slower = percent_slower(comparison);
	if (comparison->whole.least < comparison->whole.most)
		buffer_printf(out, "Changes are told from noise with %d%% confidence.", CONFIDENCE_PERCENT);
	if (slower != 0) {
		start_sentence(out, start);
		buffer_printf(out, "Most functions took about %.0f%% %s, which is put down to the machine.",
			      fabs(slower), slower > 0 ? "longer" : "less time");
	}
	add_excused(wording, start, "Other variants of IFUNCs account", comparison->graph.growth_by_variants);
	if (comparison->scope == GATE_FUNCTIONS)
		add_excused(wording, start, "Waiting for a CPU accounts", comparison->graph.growth_by_load);
}

void wording_add_doubt(const struct wording *wording)
{
	const struct comparison *comparison = wording->comparison;
	const struct doubt *doubt = &comparison->doubt;
	double samples = comparison->whole.function->side[AFTER].total_samples * doubt->runs_needed;
	buffer_printf(wording->out, "the data cannot settle %g%%: ", comparison->most_percent);
	if (doubt->change.measure == MEASURE_WHOLE)
		buffer_add_text(wording->out, "the whole");
	else
		add_function(wording, doubt->change.function);
	if (doubt->change.expected > 0)
		buffer_printf(wording->out, " may have grown by up to %.1f%%",
			      percent_change(doubt->change.expected, doubt->change.most));
	else
		buffer_add_text(wording->out, " may be new");
	buffer_printf(wording->out, "; it would take about %s runs on each side",
		      show_count(rounded(doubt->runs_needed)).text);
	if (comparison->graph.periods[AFTER] != 0)
		buffer_printf(wording->out, ", with %s samples between them",
			      show_count(rounded(samples)).text);
}

static bool has_cause(const struct changes *chosen, const struct cause *cause)
{
	vector_each (change, chosen)
		if ((*change)->cause.callee == cause->callee && (*change)->cause.caller == cause->caller)
			return true;
	return false;
}

struct changes wording_choose_findings(const struct comparison *comparison, size_t most)
{
	struct changes chosen = {0};
	vector_each (change, &comparison->changes) {
		bool has_grown =
			change->is_significant && (change->kind == CHANGE_GREW || change->kind == CHANGE_NEW);
		if ((comparison->failures ? change->fails : has_grown) && chosen.count < most &&
		    !has_cause(&chosen, &change->cause))
			vector_push(&chosen, change);
	}
	return chosen;
}
