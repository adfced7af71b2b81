/* Writes the table of source lines, for people. On a terminal it shows what fits the screen. */
#include "output/format.h"
#include "output/short_name.h"
#include "output/source_cells.h"
#include "symbols/dwarf/inlines.h"

enum column { SELF, SHARE, COUNT, LOCATION, FUNCTION, COLUMNS };
enum { GAP = 2, LINES_AROUND = 8, FEWEST_ROWS = 10 };

/* Longer names are shortened. A longer location is cut on a terminal, and elsewhere pushes its row aside. */
enum { MOST_LOCATION_WIDTH = 40, MOST_FUNCTION_WIDTH = 32, LEAST_SOURCE_WIDTH = 30 };

struct line_row {
	const char *cells[COLUMNS], *text;
};

struct line_table {
	const struct results *results;
	VECTOR(struct line_row) rows; /* the first is the headings */
	size_t widths[COLUMNS];	      /* 0 for a column that is left out */
	size_t screen_width;	      /* 0 if nothing is to be cut */
	struct map files_by_name;     /* how many of the sources have each base name */
	struct names texts;
};

static const char *keep(struct line_table *table, const char *text)
{
	AUTO_BUFFER struct buffer printable = {0};
	add_printable(&printable, text);
	return names_intern_text(&table->texts, buffer_text(&printable));
}

/* A file goes by its base name, unless another has that too. */
static const char *location_of(struct line_table *table, const struct line_cost *cost)
{
	const struct source_text *source = cost->line.source;
	const char *program =
		cost->is_origin ? program_shown_name(cost->heaviest->program)
				: function_program_name(table->results->functions, cost->heaviest->function);
	if (!source) {
		AUTO_FREE char *text = *program ? format_text("(%s)", program) : copy_text("-");
		return keep(table, text);
	}
	bool is_plain = map_get(&table->files_by_name, (uintptr_t)source->name, 0) == 1 &&
			!table->results->settings->is_verbose;
	AUTO_FREE char *text =
		format_text("%s:%u", is_plain ? source->name : source->path, cost->line.number);
	return keep(table, text);
}

/* The function whose source has the line, which may have been inlined. */
static function_id function_of(const struct results *results, const struct line_cost *cost)
{
	const struct site *site = cost->heaviest;
	struct inlined_chain chain;
	struct source_position positions[DEEPEST_INLINING + 1];
	chain.count = 0;
	if (cost->line.source && !cost->is_origin && !results->settings->hides_inlined)
		line_finder_frames(results->line_finder, site->program, site->address, &chain, positions);
	return chain.count ? chain.functions[chain.count - 1] : site->function;
}

static struct line_row row_of(struct line_table *table, const struct line_cost *cost)
{
	const struct results *results = table->results;
	const char *text = source_text_line(cost->line.source, cost->line.number);
	return (struct line_row){
		{keep(table, show_weight(results->settings, cost->cost.weight).text),
		 keep(table, show_percent(cost->cost.weight, results->code.whole.weight).text),
		 keep(table, show_count(cost->cost.count).text), location_of(table, cost),
		 keep(table, function_name(results->functions, function_of(results, cost)))},
		text ? text + strspn(text, " \t") : ""};
}

static size_t width_of_cells(const struct line_table *table)
{
	size_t width = 0;
	for (size_t i = 0; i < COLUMNS; i++)
		width += table->widths[i] ? table->widths[i] + GAP : 0;
	return width;
}

/* Where the source would not fit, the count is dropped, and then the names are cut shorter. */
static void lay_out(struct line_table *table)
{
	enum { SHORT_NAME = 16 };
	enum weight weight = table->results->settings->weight;
	size_t *widths = table->widths;
	vector_each (row, &table->rows)
		for (size_t i = 0; i < COLUMNS; i++)
			widths[i] = MAX(widths[i], text_width(row->cells[i]));
	widths[LOCATION] = MIN(widths[LOCATION], MOST_LOCATION_WIDTH);
	widths[FUNCTION] = MIN(widths[FUNCTION], MOST_FUNCTION_WIDTH);
	size_t room = table->screen_width ? table->screen_width : SIZE_MAX;
	if (weight == WEIGHT_INSTRUCTIONS || weight == WEIGHT_SAMPLES || weight >= WEIGHT_BYTES ||
	    width_of_cells(table) + LEAST_SOURCE_WIDTH > room)
		widths[COUNT] = 0;
	for (size_t i = FUNCTION; i >= LOCATION; i--)
		while (widths[i] > SHORT_NAME && width_of_cells(table) + LEAST_SOURCE_WIDTH > room)
			widths[i]--;
}

/* A location keeps its end, which has the number. */
static size_t add_location(struct buffer *out, const char *text, size_t width)
{
	size_t dots = text_width(text) > width ? strlen("..") : 0;
	while (dots && (text_width(text) + dots > width || (*text & 0xc0) == 0x80))
		text++;
	buffer_printf(out, "%.*s%s", (int)dots, "..", text);
	return dots + text_width(text);
}

static void add_name_cell(const struct line_table *table, struct buffer *out, const char *text,
			  enum column column)
{
	size_t width = table->widths[column];
	bool is_whole = column == LOCATION ? !table->screen_width : table->results->settings->is_verbose;
	size_t used =
		(column == LOCATION ? add_location : add_short_name)(out, text, is_whole ? SIZE_MAX : width);
	buffer_printf(out, "%*s", (int)(width - MIN(used, width) + GAP), "");
}

static void add_row(const struct line_table *table, struct buffer *out, const struct line_row *row)
{
	for (size_t i = 0; i < LOCATION; i++)
		if (table->widths[i])
			buffer_printf(out, "%*s%*s", (int)table->widths[i], row->cells[i], GAP, "");
	add_name_cell(table, out, row->cells[LOCATION], LOCATION);
	add_name_cell(table, out, row->cells[FUNCTION], FUNCTION);
	size_t used = width_of_cells(table);
	add_source_text(out, row->text,
			table->screen_width ? MAX(table->screen_width, used + LEAST_SOURCE_WIDTH / 2) - used
					    : 0);
	end_row(out);
}

static bool write_lines(const struct results *results, struct destination *destination,
			struct error *error UNUSED)
{
	const struct output_settings *settings = results->settings;
	struct line_table table = {results, .screen_width = settings->is_verbose ? 0 : destination->columns};
	size_t count = results->lines.rows.count;
	size_t shown = table.screen_width
			       ? MIN(count, MAX(destination->rows, FEWEST_ROWS + LINES_AROUND) - LINES_AROUND)
			       : count;
	uint64_t rest = results->code.whole.weight;
	vector_each (source, &results->line_finder->sources.all)
		map_put(&table.files_by_name, (uintptr_t)(*source)->name, 0)->value++;
	vector_push(&table.rows,
		    (struct line_row){{"self", "%", settings->has_calls ? "instructions" : "samples", "line",
				       "function"},
				      "source"});
	for (size_t i = 0; i < shown; i++) {
		vector_push(&table.rows, row_of(&table, &results->lines.rows.at[i]));
		rest -= results->lines.rows.at[i].cost.weight;
	}
	lay_out(&table);

	struct buffer *out = &destination->own.bytes;
	AUTO_FREE char *whole = describe_weight(settings, results->code.whole.weight);
	add_printable(out, whole);
	buffer_printf(out, " in %s line%s\n\n", show_count(count).text, plural(count));
	vector_each (row, &table.rows) {
		add_row(&table, out, row);
		destination_spill(destination);
	}
	if (shown < count)
		buffer_printf(out, "and %s more, with %s%% of the weight; -v or a pipe shows all\n",
			      show_count(count - shown).text,
			      show_percent(rest, results->code.whole.weight).text);
	vector_free(&table.rows);
	map_free(&table.files_by_name);
	names_free(&table.texts);
	return true;
}

const struct format lines_format = {
	.name = "lines",
	.purpose = "a table to read: source lines by their own weight",
	.needs = NEEDS_SITES | NEEDS_LINES,
	.write = write_lines,
};
