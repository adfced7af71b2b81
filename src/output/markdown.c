/* Writes a short report in GitHub's Markdown, for a pull request or a job's summary. All text from a
 * recording goes into code spans, where it can be neither markup, nor a link, nor a mention. */
#include "analysis/compare/wording.h"
#include "analysis/cost_order.h"
#include "output/format.h"
#include "output/short_name.h"

#include <ctype.h>
#include <math.h>

enum { MOST_FINDINGS = 3, MOST_ROWS = 10, MOST_WARNINGS = 10, FRAMES_SHOWN = 3 };
enum { LONGEST_NAME = 50, LONGEST_MESSAGE = 600 };

/* Changes under this share of the whole are left to the diff. */
static const double least_share = 0.001;

static size_t longest_run_of_backticks(const char *text)
{
	size_t longest = 0;
	for (; (text = strchr(text, '`')); text += strspn(text, "`"))
		longest = MAX(longest, strspn(text, "`"));
	return longest;
}

static void add_backticks(struct buffer *out, size_t count)
{
	while (count--)
		buffer_add_byte(out, '`');
}

static void add_code(struct buffer *out, const char *text, size_t longest, bool is_in_table)
{
	AUTO_BUFFER struct buffer printable = {0};
	add_cut_text(&printable, text, longest);
	const char *shown = buffer_text(&printable);
	size_t backticks = longest_run_of_backticks(shown);
	if (!*shown)
		return;
	add_backticks(out, backticks + 1);
	buffer_add_text(out, backticks ? " " : "");
	if (is_in_table) { /* parsers disagree on whether a backslash before the escaped bar undoes it */
		AUTO_FREE char *parted = replace_all(shown, "\\|", "\\ |");
		add_escaped(out, parted, "|", (const char *const[]){"\\|"});
	} else {
		add_printable(out, shown);
	}
	buffer_add_text(out, backticks ? " " : "");
	add_backticks(out, backticks + 1);
}

static void add_function_name(struct buffer *out, const char *name, bool is_in_table)
{
	AUTO_BUFFER struct buffer shown = {0};
	add_short_name(&shown, name, LONGEST_NAME);
	add_code(out, buffer_text(&shown), SIZE_MAX, is_in_table);
}

static void add_name(struct buffer *out, const char *name)
{
	add_function_name(out, name, false);
}

static void add_name_in_table(struct buffer *out, const char *name)
{
	add_function_name(out, name, true);
}

static void add_message(struct buffer *out, const char *label, const char *message)
{
	buffer_printf(out, "- %s", label);
	add_code(out, message, LONGEST_MESSAGE, false);
	buffer_add_byte(out, '\n');
}

static void end_paragraph(struct buffer *out)
{
	while (vector_last(out) == '\n')
		out->count--;
	buffer_add_text(out, "\n\n");
}

static void add_failures(struct buffer *out, const struct verdict *verdict)
{
	vector_each (failure, &verdict->failures)
		add_message(out, "A gate failed: ", *failure);
	end_paragraph(out);
}

static void add_verdict(const struct wording *wording, const struct verdict *verdict)
{
	struct buffer *out = wording->out;
	const struct comparison *comparison = wording->comparison;
	if (!verdict_passes(verdict))
		buffer_add_text(out, "### \u274c Failed: ");
	else if (comparison->most_percent >= 0)
		buffer_add_text(out, "### \u2705 Passed: ");
	else
		buffer_add_text(out, "### ");
	size_t start = out->count;
	if (verdict->failures.count && !comparison_fails(comparison))
		buffer_add_text(out, "the recording is not good enough");
	else
		wording_add_verdict(wording, verdict->baseline_name);
	if (out->at[start - strlen(": ")] == ':')
		out->at[start] = (char)tolower(out->at[start]);
	end_paragraph(out);
}

static void add_findings(const struct wording *wording)
{
	struct changes findings = wording_choose_findings(wording->comparison, MOST_FINDINGS);
	vector_each (change, &findings) {
		buffer_add_text(wording->out, "- ");
		wording_add_finding(wording, *change);
		buffer_add_byte(wording->out, '\n');
	}
	vector_free(&findings);
	end_paragraph(wording->out);
}

static void add_change(const struct wording *wording, const struct change *change)
{
	struct buffer *out = wording->out;
	const char *emphasis = change->fails ? "**" : "";
	buffer_add_text(out, "| ");
	wording->add_name(out, matched_identity(change->function)->shown_name);
	buffer_printf(out, "%s | %s | %s | %s%s%s | %s%s | ",
		      change->measure == MEASURE_TOTAL ? " with its callees" : "",
		      show_weight(wording->settings, rounded(change->before)).text,
		      show_weight(wording->settings, rounded(change->after)).text, emphasis,
		      show_change(change->before, change->after).text, emphasis,
		      change->fails ? "\u274c\u00a0" : "", change_kind_names[change->kind]);
	if (change->cause.kind || change->function->move)
		wording_add_reason(wording, change);
	else
		wording_add_path(wording, change, FRAMES_SHOWN);
	buffer_add_text(out, " |\n");
}

static bool is_notable(const struct comparison *comparison, const struct change *change)
{
	double least = least_share * comparison->whole.before;
	if (change->kind == CHANGE_MOVED)
		return MAX(change->before, change->after) >= least * 10;
	return change->is_significant && fabs(change->after - change->expected) >= least;
}

/* Failures come first, and the rest fills what room is left. */
static void add_changes(const struct wording *wording)
{
	const struct comparison *comparison = wording->comparison;
	size_t count = 0;
	for (int failing = 1; failing >= 0; failing--) {
		vector_each (change, &comparison->changes) {
			if (change->fails != failing || !(change->fails || is_notable(comparison, change)))
				continue;
			if (!count)
				buffer_add_text(
					wording->out,
					"| Function | Baseline | Now | Change | | Why |\n|:--|--:|--:|--:|:--|:--|\n");
			if (count++ < MOST_ROWS)
				add_change(wording, change);
		}
	}
	end_paragraph(wording->out);
	if (count > MOST_ROWS)
		buffer_printf(wording->out, "And %zu more, which `-o diff:-` lists.\n\n", count - MOST_ROWS);
}

static void add_comparison(struct buffer *out, const struct results *results)
{
	struct wording wording = {results->verdict.comparison, results->settings, out, add_name};
	add_verdict(&wording, &results->verdict);
	add_failures(out, &results->verdict);
	add_findings(&wording);
	buffer_add_text(out, "In all: ");
	wording_add_whole(&wording);
	buffer_add_text(out, ".\n");
	wording_add_allowances(&wording);
	end_paragraph(out);
	if (warnings_have(results->set->warnings, "inconclusive")) {
		buffer_add_text(out, "But ");
		wording_add_doubt(&wording);
		buffer_add_text(out, ".\n\n");
	}
	wording.add_name = add_name_in_table;
	add_changes(&wording);
}

static void add_function(struct buffer *out, const struct results *results, const struct function_cost *cost)
{
	double percent = 100 / (double)MAX(results->costs.whole, 1);
	buffer_add_text(out, "| ");
	add_name_in_table(out, cost->name);
	buffer_add_text(out, " | ");
	add_code(out, cost->program, LONGEST_NAME, true);
	buffer_printf(out, " | %s | %.1f%% | %.1f%% |", show_weight(results->settings, cost->self).text,
		      percent * (double)cost->self, percent * (double)cost->total);
	if (results->settings->has_calls)
		buffer_printf(out, " %s |", show_count(cost->calls.count).text);
	buffer_add_byte(out, '\n');
}

static void add_top_functions(struct buffer *out, const struct results *results)
{
	const struct output_settings *settings = results->settings;
	const struct function_costs *costs = &results->costs;
	buffer_printf(out, "### %s%s%s%s%s", verdict_passes(&results->verdict) ? "" : "\u274c Failed: ",
		      show_weight(settings, costs->whole).text, settings->weighs_time ? "" : " ",
		      settings->weighs_time ? "" : weight_unit(settings), settings->event ? " of " : "");
	add_name(out, settings->event ?: "");
	buffer_printf(out, " in %s function%s\n\n", show_count(costs->rows.count).text,
		      plural(costs->rows.count));
	add_failures(out, &results->verdict);
	buffer_printf(out, "| Function | Program | Self | Self %% | Total %% |%s\n|:--|:--|--:|--:|--:|%s\n",
		      settings->has_calls ? " Calls |" : "", settings->has_calls ? "--:|" : "");
	struct cost_rows rows = costs_sorted(costs, settings->sort);
	for (size_t row = 0; row < MIN(rows.count, MOST_ROWS); row++)
		add_function(out, results, rows.at[row]);
	vector_free(&rows);
	end_paragraph(out);
}

/* In a comparison the warnings are folded away, since they are the same in every pull request. */
static void add_warnings(struct buffer *out, const struct warnings *warnings, bool are_folded)
{
	size_t count = warnings->list.count - warnings_have(warnings, "inconclusive"), shown = 0;
	if (!count)
		return;
	buffer_printf(out,
		      are_folded ? "<details><summary>%zu warning%s</summary>\n\n" : "**%zu warning%s**\n\n",
		      count, plural(count));
	vector_each (warning, &warnings->list)
		if (strcmp(warning->code, "inconclusive") != 0 && shown++ < MOST_WARNINGS)
			add_message(out, "", warning->message);
	if (count > MOST_WARNINGS)
		buffer_printf(out, "- and %zu more\n", count - MOST_WARNINGS);
	buffer_add_text(out, are_folded ? "\n</details>\n\n" : "\n");
}

static bool write_markdown(const struct results *results, struct destination *destination,
			   struct error *error UNUSED)
{
	struct buffer *out = &destination->own.bytes;
	if (results->verdict.comparison)
		add_comparison(out, results);
	else
		add_top_functions(out, results);
	add_warnings(out, results->set->warnings, results->verdict.comparison);
	return true;
}

const struct format markdown_format = {
	.name = "markdown",
	.suffixes = {".md"},
	.purpose = "a report for a pull request or a job's summary",
	.needs = NEEDS_COSTS,
	.shows_comparison = true,
	.write = write_markdown,
};
