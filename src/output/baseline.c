#include "output/baseline.h"

#include "output/sheet.h"

#include <strings.h>

enum column { FORMAT, WEIGHT, FUNCTION, PROGRAM, SELF, EVENT /* which may be absent */, COLUMNS };
enum { MOST_TITLE_ROWS = 20 };

static const char *const column_names[COLUMNS] = {"format", "weight", "function", "program", "self", "event"};

struct reader {
	const char *path;
	struct sheet sheet;
	size_t columns[COLUMNS], column_count;
	bool is_rounded;
	struct error *error;
};

/* Returns the first column that the row does not name, or COLUMNS. That one's place is past the last. */
static enum column find_columns(struct reader *reader)
{
	reader->column_count = reader->sheet.starts.count;
	for (enum column wanted = 0; wanted < COLUMNS; wanted++) {
		size_t *at = &reader->columns[wanted];
		for (*at = 0; strcasecmp(sheet_cell(&reader->sheet, *at), column_names[wanted]) != 0; ++*at)
			if (*at == reader->column_count)
				return wanted;
	}
	return COLUMNS;
}

/* The separator is the one that makes a header of one of the first rows. */
static bool find_header(struct reader *reader, const char *text)
{
	enum column missing = 0;
	for (const char *separator = ",;\t|"; *separator; separator++) {
		sheet_free(&reader->sheet);
		reader->sheet = (struct sheet){.at = text, .separator = *separator};
		while (reader->sheet.line < MOST_TITLE_ROWS && sheet_next_row(&reader->sheet)) {
			enum column found = find_columns(reader);
			if (found >= EVENT)
				return true;
			missing = MAX(missing, found);
		}
	}
	return fail(reader->error,
		    "%s: no header with a column \"%s\"; a baseline is what perfreel -o csv:FILE wrote",
		    reader->path, column_names[missing]);
}

static const char *cell(const struct reader *reader, enum column column)
{
	return sheet_cell(&reader->sheet, reader->columns[column]);
}

static bool refuse_cell(const struct reader *reader, enum column column, const char *expected)
{
	return fail(reader->error, "%s, line %zu: %s is \"%.60s\"; expected %s", reader->path,
		    reader->sheet.line, column_names[column], cell(reader, column), expected);
}

static bool read_weight(const struct reader *reader, struct baseline *baseline)
{
	enum weight weight = WEIGHT_DEFAULT + 1;
	while (weight < WEIGHTS && strcasecmp(cell(reader, WEIGHT), weight_names[weight]) != 0)
		weight++;
	if (weight == WEIGHTS)
		return refuse_cell(reader, WEIGHT, "a weight, such as instructions");
	if (baseline->rows.count && weight != baseline->weight)
		return refuse_cell(reader, WEIGHT, "the same as in the rows above");
	baseline->weight = weight;
	return true;
}

static const char *keep_cell(const struct reader *reader, enum column column, struct baseline *baseline)
{
	return arena_copy_text(&baseline->texts, cell(reader, column), strlen(cell(reader, column)));
}

static bool has_surplus_cells(const struct reader *reader)
{
	for (size_t i = reader->column_count; i < reader->sheet.starts.count; i++)
		if (*sheet_cell(&reader->sheet, i))
			return true;
	return false;
}

static bool read_row(struct reader *reader, struct baseline *baseline)
{
	const struct sheet *sheet = &reader->sheet;
	bool is_blank = !*cell(reader, WEIGHT) && !*cell(reader, FUNCTION); /* or a sum, or a remark */
	bool is_header = strcasecmp(cell(reader, FORMAT), column_names[FORMAT]) == 0;
	uint64_t format, self;
	bool is_rounded = false;
	bool has_format = sheet_number(cell(reader, FORMAT), &format, &is_rounded);
	if (sheet->has_open_quote)
		return fail(reader->error, "%s, line %zu: a quote is never closed; the file may be cut short",
			    reader->path, sheet->line);
	if ((is_blank && !has_format) || is_header)
		return true;
	if (!has_format || format != CSV_FORMAT)
		return refuse_cell(
			reader, FORMAT,
			"1, the only one that this perfreel knows; upgrade it, or make a new baseline");
	if (has_surplus_cells(reader) || (sheet->starts.count < reader->column_count && !*sheet->at))
		return fail(
			reader->error,
			"%s, line %zu: %zu cells under a header of %zu; the file is cut short, or has lost its quotes",
			reader->path, sheet->line, sheet->starts.count, reader->column_count);
	if (!read_weight(reader, baseline))
		return false;
	if (!sheet_number(cell(reader, SELF), &self, &reader->is_rounded))
		return refuse_cell(reader, SELF, "a whole number");
	if (!baseline->event && *cell(reader, EVENT))
		baseline->event = keep_cell(reader, EVENT, baseline);
	vector_push(&baseline->rows, (struct change){keep_cell(reader, FUNCTION, baseline),
						     keep_cell(reader, PROGRAM, baseline), self});
	return true;
}

bool baseline_parse(struct baseline *baseline, const char *text, const char *path, struct warnings *warnings,
		    struct error *error)
{
	struct reader reader = {.path = path, .error = error};
	bool is_fine = find_header(&reader, text);
	while (is_fine && sheet_next_row(&reader.sheet))
		is_fine = read_row(&reader, baseline);
	sheet_free(&reader.sheet);
	if (reader.is_rounded)
		warn(warnings, "rounded_baseline",
		     "%s has numbers that a spreadsheet rounded, as in 1.23E+11, so the comparison is only as exact "
		     "as they are; format the column self as whole numbers",
		     path);
	return is_fine &&
	       (baseline->rows.count || fail(error, "%s: the baseline has no rows; make a new one", path));
}

bool baseline_read(struct baseline *baseline, const char *path, struct warnings *warnings,
		   struct error *error)
{
	AUTO_BUFFER struct buffer text = {0};
	return sheet_load(path, &text, error) &&
	       baseline_parse(baseline, buffer_text(&text), path, warnings, error);
}

void baseline_free(struct baseline *baseline)
{
	vector_free(&baseline->rows);
	arena_free(&baseline->texts);
}
