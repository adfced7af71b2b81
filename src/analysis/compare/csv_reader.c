#include "analysis/compare/csv_reader.h"

#include "base/text.h"

#include <ctype.h>

static const char digits[] = "0123456789";

static bool ends_line(const char *at)
{
	return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

static const char *read_quoted(struct csv_reader *csv, const char *at)
{
	for (; *at && (*at != '"' || *++at == '"'); at++) {
		csv->lines_passed += ends_line(at);
		buffer_add_byte(&csv->cells, *at);
		csv->has_open_quote = !at[1];
	}
	return at;
}

static const char *read_cell(struct csv_reader *csv, const char *at)
{
	struct buffer *cells = &csv->cells;
	size_t start = cells->count;
	vector_push(&csv->starts, start);
	at += strspn(at, " ");
	if (*at == '"')
		at = read_quoted(csv, at + 1);
	size_t length = strcspn(at, (const char[]){csv->separator, '\r', '\n', '\0'});
	buffer_add(cells, at, length);
	while (cells->count > start && isblank((unsigned char)vector_last(cells)))
		cells->count--;
	buffer_add_byte(cells, '\0');
	return at + length;
}

bool csv_next_row(struct csv_reader *csv)
{
	if (!*csv->at)
		return false;
	csv->line = ++csv->lines_passed;
	csv->cells.count = csv->starts.count = 0;
	const char *at = read_cell(csv, csv->at);
	while (*at == csv->separator)
		at = read_cell(csv, at + 1);
	at += *at == '\r';
	csv->at = at + (*at == '\n');
	return true;
}

void csv_free(struct csv_reader *csv)
{
	buffer_free(&csv->cells);
	vector_free(&csv->starts);
}

const char *csv_cell(const struct csv_reader *csv, size_t column)
{
	const char *cell = column < csv->starts.count ? csv->cells.at + csv->starts.at[column] : "";
	return cell + strspn(cell, " ");
}

/* The length of what parts the thousands, if that and three digits come next. */
static size_t thousands_mark(const char *at)
{
	static const char *const marks[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019", "\xa0"};
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (starts_with(at, marks[i]) && strspn(at + strlen(marks[i]), digits) == 3)
			return strlen(marks[i]);
	return 0;
}

static bool read_scientific(const char *cell, uint64_t *number)
{
	AUTO_FREE char *text = copy_text(cell);
	char *end = strchr(text, ',');
	if (end)
		*end = '.';
	double value = strtod(text, &end) + 0.5;
	*number = value < 0x1p64 ? (uint64_t)value : 0;
	return !*end && value < 0x1p64;
}

bool csv_read_number(const char *cell, struct csv_number *number)
{
	*number = (struct csv_number){.is_rounded = strpbrk(cell, "eE")};
	cell += *cell == '\'' || *cell == '+';
	if (!isdigit((unsigned char)*cell))
		return false;
	if (number->is_rounded)
		return read_scientific(cell, &number->value);

	/* The first mark that parts thousands comes after three digits at most: in 1234.000 it is a point. */
	size_t leading = strspn(cell, digits);
	if (leading <= 3 && thousands_mark(cell + leading)) {
		number->thousands_mark = cell[leading];
		number->is_ambiguous = strchr(".,", cell[leading]) && !cell[leading + strlen(".000")];
	}
	for (; isdigit((unsigned char)*cell);
	     cell += *cell == number->thousands_mark ? thousands_mark(cell) : 0)
		if (__builtin_mul_overflow(number->value, 10, &number->value) ||
		    __builtin_add_overflow(number->value, *cell++ - '0', &number->value))
			return false;
	return !*cell ||
	       (strchr(".,", *cell) && *cell != number->thousands_mark && !cell[1 + strspn(cell + 1, "0")]);
}
