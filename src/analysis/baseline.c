#include "analysis/baseline.h"

#include "analysis/csv_reader.h"

#include <strings.h>

enum column { FORMAT, WEIGHT, FUNCTION, PROGRAM, SELF, EVENT /* which may be absent */, COLUMNS };
enum { MOST_TITLE_ROWS = 20 };

static const char *const column_names[COLUMNS] = {"format", "weight", "function", "program", "self", "event"};

struct baseline_reader {
	const char *path;
	struct csv_reader csv;
	size_t columns[COLUMNS], column_count;
	bool is_rounded;

	/* A number such as 5.000 is read only if another, such as 1.250.000, shows what its mark means. These
	 * are for a point and for a comma. */
	bool parts_thousands[2];
	struct error ambiguity[2];

	struct error *error;
};

/* Returns the first column that the row does not name, or COLUMNS. That one's place is past the last. */
static enum column find_columns(struct baseline_reader *reader)
{
	reader->column_count = reader->csv.starts.count;
	for (enum column wanted = 0; wanted < COLUMNS; wanted++) {
		size_t *at = &reader->columns[wanted];
		for (*at = 0; strcasecmp(csv_cell(&reader->csv, *at), column_names[wanted]) != 0; ++*at)
			if (*at == reader->column_count)
				return wanted;
	}
	return COLUMNS;
}

/* The separator is the one that makes a header of one of the first rows. */
static bool find_header(struct baseline_reader *reader, const char *text)
{
	enum column missing = 0;
	for (const char *separator = ",;\t|"; *separator; separator++) {
		csv_free(&reader->csv);
		reader->csv = (struct csv_reader){.at = text, .separator = *separator};
		while (reader->csv.line < MOST_TITLE_ROWS && csv_next_row(&reader->csv)) {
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

static const char *cell(const struct baseline_reader *reader, enum column column)
{
	return csv_cell(&reader->csv, reader->columns[column]);
}

static bool refuse_cell(const struct baseline_reader *reader, enum column column, const char *expected)
{
	return fail(reader->error, "%s, line %zu: %s is \"%.60s\"; expected %s", reader->path,
		    reader->csv.line, column_names[column], cell(reader, column), expected);
}

static bool read_weight(const struct baseline_reader *reader, struct baseline *baseline)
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

static const char *keep_cell(const struct baseline_reader *reader, enum column column,
			     struct baseline *baseline)
{
	return arena_copy_text(&baseline->texts, cell(reader, column), strlen(cell(reader, column)));
}

static bool has_surplus_cells(const struct baseline_reader *reader)
{
	for (size_t i = reader->column_count; i < reader->csv.starts.count; i++)
		if (*csv_cell(&reader->csv, i))
			return true;
	return false;
}

static bool read_self(struct baseline_reader *reader, uint64_t *self)
{
	struct csv_number number;
	if (!csv_read_number(cell(reader, SELF), &number))
		return refuse_cell(reader, SELF, "a whole number");
	*self = number.value;
	reader->is_rounded |= number.is_rounded;
	bool is_comma = number.thousands_mark == ',';
	if (number.is_ambiguous)
		error_set(
			&reader->ambiguity[is_comma],
			"%s, line %zu: self is \"%s\", whose \"%c\" could part thousands or be a decimal point; format "
			"that column as plain whole numbers, or make a new baseline",
			reader->path, reader->csv.line, cell(reader, SELF), number.thousands_mark);
	else if (is_comma || number.thousands_mark == '.')
		reader->parts_thousands[is_comma] = true;
	return true;
}

static bool check_ambiguities(const struct baseline_reader *reader)
{
	for (size_t i = 0; i < COUNT_OF(reader->ambiguity); i++)
		if (error_is_set(&reader->ambiguity[i]) && !reader->parts_thousands[i])
			return fail(reader->error, "%s", reader->ambiguity[i].message);
	return true;
}

static bool read_row(struct baseline_reader *reader, struct baseline *baseline)
{
	const struct csv_reader *csv = &reader->csv;
	bool is_blank = !*cell(reader, WEIGHT) && !*cell(reader, FUNCTION); /* or a sum, or a remark */
	bool is_header = strcasecmp(cell(reader, FORMAT), column_names[FORMAT]) == 0;
	struct csv_number format;
	uint64_t self = 0;
	bool has_format = csv_read_number(cell(reader, FORMAT), &format);
	if (csv->has_open_quote)
		return fail(reader->error, "%s, line %zu: a quote is never closed; the file may be cut short",
			    reader->path, csv->line);
	if ((is_blank && !has_format) || is_header)
		return true;
	if (!has_format || format.value != CSV_FORMAT)
		return refuse_cell(
			reader, FORMAT,
			"1, the only one that this perfreel knows; upgrade it, or make a new baseline");
	if (has_surplus_cells(reader) || (csv->starts.count < reader->column_count && !*csv->at))
		return fail(
			reader->error,
			"%s, line %zu: %zu cells under a header of %zu; the file is cut short, or has lost its quotes",
			reader->path, csv->line, csv->starts.count, reader->column_count);
	if (!read_weight(reader, baseline) || !read_self(reader, &self))
		return false;
	if (!baseline->event && *cell(reader, EVENT))
		baseline->event = keep_cell(reader, EVENT, baseline);
	vector_push(&baseline->rows, (struct change){keep_cell(reader, FUNCTION, baseline),
						     keep_cell(reader, PROGRAM, baseline), self});
	return true;
}

bool baseline_parse(struct baseline *baseline, const char *text, const char *path, struct warnings *warnings,
		    struct error *error)
{
	struct baseline_reader reader = {.path = path, .error = error};
	bool is_fine = find_header(&reader, text);
	while (is_fine && csv_next_row(&reader.csv))
		is_fine = read_row(&reader, baseline);
	csv_free(&reader.csv);
	if (reader.is_rounded)
		warnings_add(
			warnings, "rounded_baseline",
			"%s has numbers that a spreadsheet rounded, as in 1.23E+11, so the comparison is only as exact "
			"as they are; format the column self as whole numbers",
			path);
	return is_fine && check_ambiguities(&reader) &&
	       (baseline->rows.count || fail(error, "%s: the baseline has no rows; make a new one", path));
}

bool baseline_read(struct baseline *baseline, const char *path, struct warnings *warnings,
		   struct error *error)
{
	AUTO_BUFFER struct buffer text = {0};
	return csv_load(path, &text, error) &&
	       baseline_parse(baseline, buffer_text(&text), path, warnings, error);
}

void baseline_free(struct baseline *baseline)
{
	vector_free(&baseline->rows);
	arena_free(&baseline->texts);
}
