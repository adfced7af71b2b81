#include "cli/gates.h"

#include "cli/terminal.h"

enum { MOST_CHANGES_SHOWN = 15 };

static bool is_intact(const struct results *results)
{
	const struct recording_set *set = results->set;
	AUTO_BUFFER struct buffer faults = {0};
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		if (results->stats.gaps[cause])
			buffer_printf(&faults, ", %s gap%s (%s)", show_count(results->stats.gaps[cause]).text,
				      plural(results->stats.gaps[cause]), gap_cause_name(cause));
	if (set->lost_samples)
		buffer_printf(&faults, ", %s lost sample%s", show_count(set->lost_samples).text,
			      plural(set->lost_samples));
	if (warnings_have(set->warnings, "partial_trace"))
		buffer_add_text(&faults, ", an incomplete trace");
	if (warnings_have(set->warnings, "damaged_input"))
		buffer_add_text(&faults, ", a damaged input");
	if (warnings_have(set->warnings, "mismatched_binary"))
		buffer_add_text(&faults, ", a mismatched program");
	if (faults.count)
		say("perfreel: gate failed: --strict found%s", buffer_text(&faults) + 1);
	return !faults.count;
}

static bool is_resolved(const struct results *results, double most)
{
	double percent = results->resolution.unresolved_percent;
	if (percent > most)
		say("perfreel: gate failed: %.3f%% of the weight has no function name, and --max-unresolved is %g%%",
		    percent, most);
	return percent <= most;
}

static void show_change(const struct output_settings *settings, const struct change *change)
{
	AUTO_FREE char *growth =
		change->before ? format_text("%+.2f%%", change_percent(change)) : copy_text("new");
	say("%15s %15s %9s  %s%s%s%s", show_weight(settings, change->before).text,
	    show_weight(settings, change->after).text, growth, change->function, *change->program ? " (" : "",
	    change->program, *change->program ? ")" : "");
}

static bool is_no_worse(const struct options *options, const struct results *results,
			const struct baseline *baseline)
{
	const struct output_settings *settings = results->settings;
	double most = options->gates.max_regression;
	struct comparison comparison = baseline_compare(baseline, &results->costs, most);
	if (!comparison.whole.after && comparison.whole.before) {
		say("perfreel: gate failed: this run has no weight (%s) to compare with %s",
		    weight_names[settings->weight], options->gates.baseline);
		comparison_free(&comparison);
		return false;
	}
	bool passes = !comparison.regressions.count && !change_exceeds(&comparison.whole, most);
	if (passes && !options->is_quiet)
		say("Nothing grew by more than %g%% since %s: %+.2f%% in all (%s).", most,
		    options->gates.baseline, change_percent(&comparison.whole),
		    weight_names[settings->weight]);
	if (!passes) {
		size_t count = comparison.regressions.count;
		size_t shown = settings->is_verbose ? count : MIN(count, MOST_CHANGES_SHOWN);
		say("perfreel: gate failed: the weight (%s)%s grew by more than %g%% since %s",
		    weight_names[settings->weight],
		    change_exceeds(&comparison.whole, most) ? "" : " of a function", most,
		    options->gates.baseline);
		say("%15s %15s %9s  %s", "baseline", "now", "change", "self of");
		show_change(settings, &comparison.whole);
		for (size_t i = 0; i < shown; i++)
			show_change(settings, &comparison.regressions.at[i]);
		if (shown < count)
			say("%42s and %zu more; -v lists them", "", count - shown);
	}
	comparison_free(&comparison);
	return passes;
}

bool gates_pass(const struct options *options, const struct results *results, const struct baseline *baseline)
{
	const struct gates *gates = &options->gates;
	bool passes = !gates->is_strict || is_intact(results);
	passes &= gates->max_unresolved < 0 || is_resolved(results, gates->max_unresolved);
	passes &= !gates->baseline || is_no_worse(options, results, baseline);
	return passes;
}
