#include "cli/gates.h"

#include "analysis/compare/wording.h"
#include "cli/terminal.h"

enum { MOST_FINDINGS_SHOWN = 3, MOST_CHANGES_SHOWN = 15 };

static void say_wording(const struct wording *wording, const char *before, const char *after)
{
	if (wording->out->count)
		say("%s%s%s", before, buffer_text(wording->out), after);
	wording->out->count = 0;
}

static void say_change(const struct output_settings *settings, const struct change *change)
{
	const struct identity *identity = matched_identity(change->function);
	AUTO_FREE char *name =
		change->measure == MEASURE_WHOLE
			? copy_text("the whole")
			: format_text("%s%s%s%s%s", identity->shown_name, *identity->program ? " (" : "",
				      identity->program, *identity->program ? ")" : "",
				      change->measure == MEASURE_TOTAL ? ", with its callees" : "");
	say("%15s %15s %9s  %s", show_weight(settings, rounded(change->before)).text,
	    show_weight(settings, rounded(change->after)).text,
	    show_change(change->before, change->after).text, name);
}

static void say_failures(const struct comparison *comparison, const struct output_settings *settings)
{
	size_t shown = 0, most = settings->is_verbose ? SIZE_MAX : MOST_CHANGES_SHOWN;
	say("%15s %15s %9s  %s", "baseline", "now", "change", "self of");
	say_change(settings, &comparison->whole);
	vector_each (change, &comparison->changes)
		if (change->fails && shown++ < most)
			say_change(settings, change);
	if (shown > most)
		say("%42s and %zu more; -v lists them", "", shown - most);
}

static void say_regression(const struct wording *wording, const char *heading, const char *baseline_name)
{
	const struct comparison *comparison = wording->comparison;
	say("%s: the weight (%s)%s grew by more than %g%% since %s", heading,
	    weight_names[wording->settings->weight], comparison->whole.fails ? "" : " of a function",
	    comparison->most_percent, baseline_name);
	struct changes findings = wording_choose_findings(comparison, MOST_FINDINGS_SHOWN);
	vector_each (change, &findings) {
		wording_add_finding(wording, *change);
		say_wording(wording, "  ", "");
	}
	vector_free(&findings);
	say_failures(comparison, wording->settings);
}

void report_gates(const struct results *results, const char *input, bool is_quiet)
{
	const struct verdict *verdict = &results->verdict;
	const struct comparison *comparison = verdict->comparison;
	AUTO_FREE char *heading = format_text("perfreel: gate failed%s%s", input ? ": " : "", input ?: "");
	vector_each (failure, &verdict->failures)
		say("%s: %s", heading, *failure);
	if (!comparison || comparison->most_percent < 0)
		return;

	AUTO_BUFFER struct buffer text = {0};
	struct wording wording = {comparison, results->settings, &text, buffer_add_text};
	if (comparison_fails(comparison)) {
		say_regression(&wording, heading, verdict->baseline_name);
	} else if (is_quiet || verdict->is_comparison_void) {
		return;
	} else {
		wording_add_verdict(&wording, verdict->baseline_name);
		buffer_add_text(&text, ": ");
		wording_add_whole(&wording);
		say_wording(&wording, "", ".");
	}
	wording_add_allowances(&wording);
	say_wording(&wording, "", "");
}
