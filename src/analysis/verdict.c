#include "analysis/verdict.h"

#include "analysis/compare/wording.h"

static void judge_quality(struct verdict *verdict, const struct evidence *evidence)
{
	const struct gates *gates = evidence->gates;
	const char *loss = evidence->loss->description;

	/* Whatever was lost is missing from this run's weight, where it would pass for an improvement. */
	verdict->is_comparison_void =
		gates->max_regression >= 0 && data_loss_could_hide(evidence->loss, gates->max_regression);
	if (loss && gates->is_strict)
		vector_push(&verdict->failures, format_text("--strict found %s", loss));
	else if (verdict->is_comparison_void)
		vector_push(
			&verdict->failures,
			format_text(
				"this run has %s, which could hide growth since %s; see the warnings, and record it again",
				loss, verdict->baseline_name));
	if (gates->max_unresolved >= 0 && evidence->unresolved_percent > gates->max_unresolved)
		vector_push(
			&verdict->failures,
			format_text("%.3f%% of the weight has no function name, and --max-unresolved is %g%%",
				    evidence->unresolved_percent, gates->max_unresolved));
}

static void warn_of_noise(const struct comparison *comparison, const struct evidence *evidence)
{
	if (comparison->noise.has_unlike_runs)
		warnings_add(
			evidence->warnings, "unlike_runs",
			"the runs on one side of the comparison spend their weight in different functions, so only their "
			"mean is compared; give each benchmark a command and a baseline of its own");
	if (comparison_fails(comparison) || comparison->most_percent < 0)
		return;
	if (comparison->doubt.change.function) {
		AUTO_BUFFER struct buffer text = {0};
		wording_add_doubt(&(struct wording){comparison, evidence->settings, &text, buffer_add_text});
		warnings_add(evidence->warnings, "inconclusive", "%s", buffer_text(&text));
	}
	double percent = percent_change(comparison->whole.before, comparison->whole.after);
	if (comparison->scope == GATE_FUNCTIONS && percent > comparison->most_percent &&
	    percent_change(1, comparison->noise.slowdown.factor) > comparison->most_percent)
		warnings_add(
			evidence->warnings, "slower_machine",
			"the whole grew by %.0f%%, but its functions grew alike, so the machine is taken to be slower; "
			"if it is as fast as for the baseline, judge with --gate whole as well",
			percent);
}

/* A table that does not list its runs may be the sum of several, against which anything passes. */
static void warn_of_sum(const struct comparison *comparison, const struct evidence *evidence)
{
	static const double suspicious_ratio = 1.9;
	const struct runs *runs = &evidence->baseline->runs;
	double ratio = comparison->whole.before / comparison->whole.after;
	if (runs->lacks_stacks && runs->list.count == 1 && ratio >= suspicious_ratio)
		warnings_add(
			evidence->warnings, "summed_baseline",
			"%s has %.1f times the weight of a run now; if it is the sum of several recordings, or was made "
			"with another selection, make it again",
			evidence->baseline->name, ratio);
}

static void compare(struct verdict *verdict, const struct evidence *evidence)
{
	const struct gates *gates = evidence->gates;
	const struct comparison *comparison = verdict->comparison = comparison_new(
		&evidence->baseline->runs, evidence->runs, gates->max_regression, gates->scope);
	if (comparison->whole.after != 0) {
		warn_of_noise(comparison, evidence);
		warn_of_sum(comparison, evidence);
	} else if (comparison->whole.before != 0 && gates->max_regression >= 0) {
		verdict->is_comparison_void = true;
		vector_push(&verdict->failures,
			    format_text("this run has no weight (%s) to compare with %s",
					weight_names[evidence->runs->weight], verdict->baseline_name));
	}
}

struct verdict verdict_reach(const struct evidence *evidence)
{
	struct verdict verdict = {.baseline_name = evidence->baseline ? evidence->baseline->name : NULL};
	judge_quality(&verdict, evidence);
	if (evidence->baseline)
		compare(&verdict, evidence);
	return verdict;
}

bool verdict_passes(const struct verdict *verdict)
{
	return !verdict->failures.count && !(verdict->comparison && comparison_fails(verdict->comparison));
}

void verdict_free(struct verdict *verdict)
{
	comparison_free(verdict->comparison);
	vector_each (failure, &verdict->failures)
		free(*failure);
	vector_free(&verdict->failures);
}
