/* Writes the table of functions, for people. On a terminal it shows what fits the screen. */
#include "analysis/cost_order.h"
#include "output/format.h"
#include "output/short_name.h"

#include <stdio.h>

enum { SELF, SELF_SHARE, TOTAL, TOTAL_SHARE, CALLS, MEDIAN, P99, MAX_DURATION, FIGURES };
enum {
	GAP = 2,
	USUAL_NAME_WIDTH = 48,
	WANTED_NAME_WIDTH = 30,
	LEAST_NAME_WIDTH = 14,
	MOST_PROGRAM_WIDTH = 22
};
enum { LINES_AROUND = 8, FEWEST_ROWS = 10 };

struct figures {
	struct short_text at[FIGURES];
};

/* Widths in characters, and 0 for a column that is left out. */
struct layout {
	size_t figures[FIGURES], name, program;
	bool cuts_names;
};

static const struct figures headings = {
	{{"self"}, {"%"}, {"total"}, {"%"}, {"calls"}, {"median"}, {"p99"}, {"max"}}};

static struct short_text show_share(uint64_t part, uint64_t whole)
{
	struct short_text shown;
	snprintf(shown.text, sizeof shown.text, "%.1f", whole ? 100 * (double)part / (double)whole : 0);
	return shown;
}

static struct figures figures_of(const struct results *results, const struct function_cost *cost)
{
	const struct spread *calls = &cost->calls;
	struct short_text none = {"-"};
	return (struct figures){
		{show_weight(results->settings, cost->self), show_share(cost->self, results->costs.whole),
		 show_weight(results->settings, cost->total), show_share(cost->total, results->costs.whole),
		 show_count(calls->count), calls->count ? show_duration(calls->median) : none,
		 calls->count ? show_duration(calls->p99) : none,
		 calls->count ? show_duration(calls->max) : none}};
}

static size_t figures_width(const struct layout *layout)
{
	size_t width = 0;
	for (size_t i = 0; i < FIGURES; i++)
		width += layout->figures[i] ? layout->figures[i] + GAP : 0;
	return width;
}

static size_t room_for_name(const struct layout *layout, size_t columns)
{
	size_t used = figures_width(layout) + (layout->program ? GAP + layout->program : 0);
	return columns - MIN(used, columns);
}

/* Drops columns until the names have room, but never the one that the rows are sorted by, nor "max", which is
 * the only one to show an outlier. */
static void fit_layout(struct layout *layout, size_t columns, enum sort_column sort)
{
	const struct {
		size_t *width;
		enum sort_column sort;
	} dispensable[] = {{&layout->program, SORT_PROGRAM},
			   {&layout->figures[TOTAL_SHARE], SORT_COLUMNS},
			   {&layout->figures[P99], SORT_P99},
			   {&layout->figures[MEDIAN], SORT_MEDIAN}};
	layout->cuts_names = true;
	layout->program = MIN(layout->program, MOST_PROGRAM_WIDTH);
	for (size_t i = 0; i < COUNT_OF(dispensable); i++)
		if (room_for_name(layout, columns) < MIN(layout->name, WANTED_NAME_WIDTH) &&
		    dispensable[i].sort != sort)
			*dispensable[i].width = 0;
	layout->name = MIN(layout->name, MAX(room_for_name(layout, columns), LEAST_NAME_WIDTH));
}

static struct layout lay_out(const struct results *results, const struct cost_rows *rows, size_t count,
			     size_t columns)
{
	struct layout layout = {.name = strlen("function"), .program = strlen("program")};
	for (size_t row = 0; row < count; row++) {
		const struct function_cost *cost = rows->at[row];
		struct figures figures = figures_of(results, cost);
		for (size_t i = 0; i < (results->settings->has_calls ? FIGURES : CALLS); i++)
			layout.figures[i] = MAX(layout.figures[i],
						MAX(strlen(figures.at[i].text), strlen(headings.at[i].text)));
		layout.name = MAX(layout.name, strlen(cost->name));
		layout.program = MAX(layout.program, strlen(cost->program));
	}
	if (columns)
		fit_layout(&layout, columns, results->settings->sort);
	else
		layout.name = MIN(layout.name, USUAL_NAME_WIDTH);
	return layout;
}

static void add_row(struct buffer *out, const struct layout *layout, struct figures figures, const char *name,
		    const char *program)
{
	for (size_t i = 0; i < FIGURES; i++)
		if (layout->figures[i])
			buffer_printf(out, "%*s%*s", (int)layout->figures[i], figures.at[i].text, GAP, "");
	size_t width = add_short_name(out, name, layout->cuts_names ? layout->name : SIZE_MAX);
	buffer_printf(out, "%*s", (int)(layout->name - MIN(width, layout->name) + GAP), "");
	if (layout->program)
		add_cut_text(out, program, layout->cuts_names ? layout->program : SIZE_MAX);
	while (vector_last(out) == ' ')
		out->count--;
	buffer_add_byte(out, '\n');
}

static bool write_functions(const struct results *results, struct destination *destination,
			    struct error *error UNUSED)
{
	const struct function_costs *costs = &results->costs;
	struct buffer *out = &destination->own.bytes;
	size_t count = costs->rows.count, columns = results->settings->is_verbose ? 0 : destination->columns;
	size_t shown = columns ? MIN(count, MAX(destination->rows, FEWEST_ROWS + LINES_AROUND) - LINES_AROUND)
			       : count;
	struct cost_rows rows = costs_sorted(costs, results->settings->sort);
	struct layout layout = lay_out(results, &rows, shown, columns);

	AUTO_FREE char *whole = describe_weight(results->settings, costs->whole);
	add_printable(out, whole);
	buffer_printf(out, " in %s function%s\n\n", show_count(count).text, plural(count));
	add_row(out, &layout, headings, "function", "program");
	uint64_t rest = costs->whole;
	for (size_t row = 0; row < shown; row++) {
		const struct function_cost *cost = rows.at[row];
		add_row(out, &layout, figures_of(results, cost), cost->name, cost->program);
		rest -= cost->self;
		destination_spill(destination);
	}
	if (shown < count)
		buffer_printf(out, "and %s more, with %s%% of the weight; -v or a pipe shows all\n",
			      show_count(count - shown).text, show_share(rest, costs->whole).text);
	vector_free(&rows);
	return true;
}

const struct format functions_format = {
	.name = "functions",
	.purpose = "a table to read: weights, calls and durations",
	.needs = NEEDS_COSTS,
	.write = write_functions,
};
