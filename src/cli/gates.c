#include "cli/gates.h"

#include "analysis/data_loss.h"
#include "cli/terminal.h"

enum { MOST_CHANGES_SHOWN = 15 };

/* Whatever was lost is missing from this run's weight, where it would pass for an improvement. */
static bool is_complete_enough(const struct gates *gates, const struct results *results)
{
	struct data_loss loss = data_loss_measure(results->set, &results->stats, &results->resolution);
	AUTO_FREE char *description = loss.description;
	bool spoils_comparison = gates->baseline && data_loss_could_hide(&loss, gates->max_regression);
	if (description && gates->is_strict)
		say("perfreel: gate failed: --strict found %s", description);
	else if (spoils_comparison)
		say("perfreel: gate failed: this run has %s, which could hide growth since %s; see the warnings above, and record it again",
		    description, gates->baseline);
	return !(description && gates->is_strict) && !spoils_comparison;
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
			const struct baseline *baseline, bool is_complete)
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
	if (passes && is_complete && !options->is_quiet)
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

bool gates_pass(const struct plan *plan, const struct results *results)
{
	const struct gates *gates = &plan->options->gates;
	bool is_complete = is_complete_enough(gates, results), passes = is_complete;
	passes &= gates->max_unresolved < 0 || is_resolved(results, gates->max_unresolved);
	passes &= !plan->baseline || is_no_worse(plan->options, results, plan->baseline, is_complete);
	return passes;
}
