#include "analysis/compare/table.h"

#include "analysis/compare/csv_reader.h"

#include <strings.h>

enum column {
	FORMAT,
	WEIGHT,
	FUNCTION,
	PROGRAM,
	SELF,
	EVENT,
	CALLS,
	TOTAL,
	MAX_NS,
	SELF_BY_RUN,
	SELECTION,
	COLUMNS
};
enum { FIRST_OPTIONAL = EVENT, MOST_TITLE_ROWS = 20 };

static const char *const column_names[COLUMNS] = {"format", "weight",	   "function", "program",
						  "self",   "event",	   "calls",    "total",
						  "max_ns", "self_by_run", "selection"};

struct table_reader {
	const char *path;
	struct csv_reader csv;
	size_t columns[COLUMNS], column_count;
	struct runs *runs;
	bool is_rounded, lacks_calls;

	/* A number such as 5.000 is read only if another, such as 1.250.000, shows what its mark means. These
	 * are for a point and for a comma. */
	bool parts_thousands[2];
	struct error ambiguity[2];

	struct error *error;
};

/* Returns the first column that the row does not name, or COLUMNS. The place of such a one is past the last.
 */
static enum column find_columns(struct table_reader *reader)
{
	enum column missing = COLUMNS;
	reader->column_count = reader->csv.starts.count;
	for (enum column wanted = 0; wanted < COLUMNS; wanted++) {
		size_t *at = &reader->columns[wanted];
		for (*at = 0; *at < reader->column_count; ++*at)
			if (strcasecmp(csv_cell(&reader->csv, *at), column_names[wanted]) == 0)
				break;
		missing = *at == reader->column_count ? MIN(missing, wanted) : missing;
	}
	return missing;
}

/* The separator is the one that makes a header of one of the first rows. */
static bool find_header(struct table_reader *reader, const char *text)
{
	enum column missing = 0;
	for (const char *separator = ",;\t|"; *separator; separator++) {
		csv_free(&reader->csv);
		reader->csv = (struct csv_reader){.at = text, .separator = *separator};
		while (reader->csv.line < MOST_TITLE_ROWS && csv_next_row(&reader->csv)) {
			enum column found = find_columns(reader);
			if ((int)found >= FIRST_OPTIONAL)
				return true;
			missing = MAX(missing, found);
		}
	}
	return fail(
		reader->error,
		"%s: no header with a column \"%s\"; a baseline is a recording, or what perfreel -o csv:FILE or -o pprof:FILE wrote",
		reader->path, column_names[missing]);
}

static const char *cell(const struct table_reader *reader, enum column column)
{
	return csv_cell(&reader->csv, reader->columns[column]);
}

static bool refuse_cell(const struct table_reader *reader, enum column column, const char *expected)
{
	return fail(reader->error, "%s, line %zu: %s is \"%.60s\"; expected %s", reader->path,
		    reader->csv.line, column_names[column], cell(reader, column), expected);
}

static bool read_weight(const struct table_reader *reader)
{
	enum weight weight = weight_named(cell(reader, WEIGHT));
	if (weight == WEIGHT_DEFAULT)
		return refuse_cell(reader, WEIGHT, "a weight, such as instructions");
	if (reader->runs->list.count && weight != reader->runs->weight)
		return refuse_cell(reader, WEIGHT, "the same as in the rows above");
	reader->runs->weight = weight;
	return true;
}

static bool has_surplus_cells(const struct table_reader *reader)
{
	for (size_t i = reader->column_count; i < reader->csv.starts.count; i++)
		if (*csv_cell(&reader->csv, i))
			return true;
	return false;
}

static bool read_self(struct table_reader *reader, uint64_t *self)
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

static bool check_ambiguities(const struct table_reader *reader)
{
	for (size_t i = 0; i < COUNT_OF(reader->ambiguity); i++)
		if (error_is_set(&reader->ambiguity[i]) && !reader->parts_thousands[i])
			return fail(reader->error, "%s", reader->ambiguity[i].message);
	return true;
}

/* Calls and totals only help to tell moved work from new, so a table may do without them. */
static struct run_node read_sums(struct table_reader *reader, uint64_t self)
{
	struct run_function function = {cell(reader, FUNCTION), cell(reader, PROGRAM)};
	struct run_node sums = {runs_add_function(reader->runs, function), .self = self};
	struct csv_number number;
	if (csv_read_number(cell(reader, CALLS), &number))
		sums.calls = number.value;
	else
		reader->lacks_calls = true;
	if (csv_read_number(cell(reader, TOTAL), &number))
		sums.callees = number.value - MIN(self, number.value);
	reader->runs->has_calls |= sums.calls > 0;
	return sums;
}

static uint64_t part_of(uint64_t sum, size_t index, size_t count)
{
	return sum / count + (index < sum % count);
}

/* A table of several runs has their self weights as "12+10+11". Their other sums are shared out evenly. */
static bool add_to_runs(struct table_reader *reader, struct run_node sums)
{
	const char *at = cell(reader, SELF_BY_RUN);
	bool has_terms = *at;
	size_t count = 1;
	uint64_t sum = 0;
	for (const char *plus = at; (plus = strchr(plus, '+')); plus++)
		count++;
	if (count > MOST_RUNS || (reader->runs->list.count && count != reader->runs->list.count))
		return refuse_cell(reader, SELF_BY_RUN, "as many runs as in the rows above");
	vector_extend_to(&reader->runs->list, count);
	for (size_t run = 0; run < count; run++) {
		char *end;
		uint64_t self = strtoull(at, &end, 10);
		if (has_terms && (*at < '0' || *at > '9' || (*end && *end != '+') ||
				  __builtin_add_overflow(sum, self, &sum)))
			return refuse_cell(reader, SELF_BY_RUN, "whole numbers with + between them");
		at = end + !!*end;
		vector_push(&reader->runs->list.at[run].nodes,
			    (struct run_node){sums.function, .self = has_terms ? self : sums.self,
					      part_of(sums.calls, run, count),
					      .callees = part_of(sums.callees, run, count)});
	}
	return !has_terms || sum == sums.self || reader->is_rounded ||
	       refuse_cell(reader, SELF_BY_RUN, "terms that add up to the column self");
}

static bool read_row(struct table_reader *reader)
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
	if (!reader->runs->event && *cell(reader, EVENT))
		reader->runs->event = names_intern_text(&reader->runs->names, cell(reader, EVENT));
	const char *selection = cell(reader, SELECTION);
	if (!reader->runs->selection && *selection)
		reader->runs->selection =
			names_intern_text(&reader->runs->names, selection + (*selection == '\''));
	if (!*cell(reader, FUNCTION))
		return refuse_cell(reader, FUNCTION, "a name");
	return read_weight(reader) && read_self(reader, &self) &&
	       add_to_runs(reader, read_sums(reader, self));
}

/* The writer names every sampled event but a clock. In a table that has lost columns, that shows nothing. */
static bool is_of_a_clock(const struct table_reader *reader)
{
	const struct runs *runs = reader->runs;
	return (runs->weight == WEIGHT_PERIOD || runs->weight == WEIGHT_SAMPLES) && !runs->event &&
	       reader->columns[MAX_NS] < reader->column_count;
}

bool table_parse(struct runs *runs, const char *text, const char *path, struct warnings *warnings,
		 struct error *error)
{
	struct table_reader reader = {.path = path, .runs = runs, .error = error};
	bool is_fine = find_header(&reader, text);
	while (is_fine && csv_next_row(&reader.csv))
		is_fine = read_row(&reader);
	runs->lacks_stacks = true;
	runs->has_calls &= !reader.lacks_calls;
	runs->is_event_a_clock = is_of_a_clock(&reader);
	csv_free(&reader.csv);
	if (reader.is_rounded)
		warnings_add(
			warnings, "rounded_baseline",
			"%s has numbers that a spreadsheet rounded, as in 1.23E+11, so the comparison is only as exact "
			"as they are; format the column self as whole numbers",
			path);
	return is_fine && check_ambiguities(&reader) &&
	       (runs->list.count || fail(error, "%s: the baseline has no rows; make a new one", path));
}
