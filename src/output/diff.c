/* Writes what changed since the baseline, for people. On a terminal it shows what fits the screen. */
#include "analysis/compare/wording.h"
#include "output/format.h"

#include <math.h>
#include <stdio.h>

enum { BEFORE_COLUMN, AFTER_COLUMN, DIFFERENCE_COLUMN, PERCENT_COLUMN, KIND_COLUMN, COLUMNS };
enum {
	GAP = 2,
	MOST_FINDINGS = 3,
	FRAMES_SHOWN = 4,
	FRAMES_IF_VERBOSE = 100,
	FEWEST_ROWS = 6,
	LINES_AROUND = 14
};

struct cells {
	struct short_text at[COLUMNS];
};

static const struct cells headings = {{{"baseline"}, {"now"}, {"change"}, {"%"}, {"kind"}}};

static bool is_noise(const struct change *change)
{
	return !change->is_significant && change->kind != CHANGE_MOVED;
}

static struct cells cells_of(const struct output_settings *settings, const struct change *change)
{
	struct cells cells = {{show_weight(settings, rounded(change->before)),
			       show_weight(settings, rounded(change->after)),
			       [PERCENT_COLUMN] = show_change(change->before, change->after)}};
	snprintf(cells.at[DIFFERENCE_COLUMN].text, sizeof cells.at[0].text, "%c%.30s",
		 change->after < change->before ? '-' : '+',
		 show_weight(settings, rounded(fabs(change->after - change->before))).text);
	snprintf(cells.at[KIND_COLUMN].text, sizeof cells.at[0].text, "%s%s", change_kind_names[change->kind],
		 change->fails	    ? " FAILS"
		 : is_noise(change) ? "?"
				    : "");
	return cells;
}

/* Returns how wide they are. */
static int add_cells(struct buffer *out, const struct cells *cells, const int *widths)
{
	size_t start = out->count;
	for (size_t i = 0; i < COLUMNS; i++)
		buffer_printf(out, "%*s%*s", i == KIND_COLUMN ? -widths[i] : widths[i], cells->at[i].text,
			      GAP, "");
	return (int)(out->count - start);
}

static void add_row(const struct wording *wording, const struct change *change, const int *widths)
{
	struct buffer *out = wording->out;
	const struct identity *identity = matched_identity(change->function);
	struct cells cells = cells_of(wording->settings, change);
	int indent = add_cells(out, &cells, widths) + GAP;
	add_printable(out, identity->shown_name);
	if (*identity->program)
		buffer_printf(out, " (%s)", identity->program);
	buffer_add_text(out, change->measure == MEASURE_TOTAL ? ", with its callees\n" : "\n");
	if (is_noise(change))
		return;
	if (change->cause.kind || change->function->move) {
		buffer_printf(out, "%*s", indent, "");
		wording_add_reason(wording, change);
		buffer_add_byte(out, '\n');
	}
	if (change->kind != CHANGE_MOVED &&
	    wording->comparison->graph.nodes.at[change->cause.node].parent != MATCHED_ROOT) {
		buffer_printf(out, "%*sin ", indent, "");
		wording_add_path(wording, change,
				 wording->settings->is_verbose ? FRAMES_IF_VERBOSE : FRAMES_SHOWN);
		buffer_add_byte(out, '\n');
	}
}

static void add_heading(const struct wording *wording, const struct verdict *verdict)
{
	struct buffer *out = wording->out;
	vector_each (failure, &verdict->failures) {
		buffer_add_text(out, "A gate failed: ");
		add_printable(out, *failure);
		buffer_add_text(out, ".\n");
	}
	if (!verdict->is_comparison_void || comparison_fails(wording->comparison)) {
		wording_add_verdict(wording, verdict->baseline_name);
		buffer_add_text(out, ": ");
	}
	wording_add_whole(wording);
	buffer_add_text(out, ".\n");
	struct changes findings = wording_choose_findings(wording->comparison, MOST_FINDINGS);
	vector_each (change, &findings) {
		buffer_add_text(out, "  ");
		wording_add_finding(wording, *change);
		buffer_add_byte(out, '\n');
	}
	vector_free(&findings);
	wording_add_allowances(wording);
	buffer_add_text(out, vector_last(out) == '\n' ? "\n" : "\n\n");
}

/* A row takes up to three lines. */
static size_t rows_that_fit(const struct results *results, const struct destination *destination)
{
	size_t count = results->verdict.comparison->changes.count;
	size_t room = (MAX(destination->rows, LINES_AROUND) - LINES_AROUND) /
		      (results->settings->has_calls ? 3 : 1);
	return destination->rows && !results->settings->is_verbose ? MIN(count, MAX(room, FEWEST_ROWS))
								   : count;
}

static bool write_diff(const struct results *results, struct destination *destination,
		       struct error *error UNUSED)
{
	const struct comparison *comparison = results->verdict.comparison;
	const struct change *changes = comparison->changes.at;
	struct buffer *out = &destination->own.bytes;
	struct wording wording = {comparison, results->settings, out, add_printable};
	add_heading(&wording, &results->verdict);
	if (!comparison->changes.count) {
		buffer_add_text(out, "No function changed.\n");
		return true;
	}

	size_t shown = rows_that_fit(results, destination);
	int widths[COLUMNS] = {0};
	bool has_noise = false;
	for (size_t row = 0; row < shown; row++) {
		struct cells cells = cells_of(results->settings, &changes[row]);
		for (size_t i = 0; i < COLUMNS; i++)
			widths[i] = MAX(widths[i],
					(int)MAX(strlen(cells.at[i].text), strlen(headings.at[i].text)));
		has_noise |= is_noise(&changes[row]);
	}
	add_cells(out, &headings, widths);
	buffer_add_text(out, "self of\n");
	for (size_t row = 0; row < shown; row++) {
		add_row(&wording, &changes[row], widths);
		destination_spill(destination);
	}
	if (shown < comparison->changes.count)
		buffer_printf(out, "and %s more; -v or a pipe shows all\n",
			      show_count(comparison->changes.count - shown).text);
	if (has_noise)
		buffer_add_text(out, "A change marked ? may be noise.\n");
	return true;
}

const struct format diff_format = {
	.name = "diff",
	.purpose = "what grew and what shrank since --baseline, and why",
	.needs = NEEDS_BASELINE,
	.write = write_diff,
};
