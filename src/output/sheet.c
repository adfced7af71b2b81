#include "output/sheet.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <zlib.h>

enum { READ_STEP = 1 << 16, LARGEST_SHEET = 1 << 28 };

static const char digits[] = "0123456789";

static bool from_utf16(struct buffer *text)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter == -1)
		return false;
	AUTO_BUFFER struct buffer wide = *text;
	*text = (struct buffer){0};
	size_t left = wide.count, room = 2 * wide.count;
	char *in = wide.at, *out = buffer_room(text, room);
	bool is_fine = iconv(converter, &in, &left, &out, &room) != (size_t)-1;
	buffer_commit(text, out);
	iconv_close(converter);
	return is_fine;
}

bool sheet_load(const char *path, struct buffer *text, struct error *error)
{
	static const char mark[] = "\xef\xbb\xbf";
	gzFile file = gzopen(path, "rbe");
	if (!file)
		return fail(error, "%s: cannot read: %s", path, strerror(errno));
	int size = 0;
	while (text->count <= LARGEST_SHEET &&
	       (size = gzread(file, buffer_room(text, READ_STEP), READ_STEP)) > 0)
		text->count += (size_t)size;
	if (gzclose(file) != Z_OK || size < 0)
		return fail(error, "%s: cannot read it to its end; it is damaged or cut short", path);
	if (text->count > LARGEST_SHEET)
		return fail(error, "%s: larger than %s, so it is no baseline", path,
			    show_size(LARGEST_SHEET).text);

	bool is_wide = starts_with(buffer_text(text), "\xff\xfe") || starts_with(text->at, "\xfe\xff");
	if ((is_wide && !from_utf16(text)) || strlen(buffer_text(text)) < text->count)
		return fail(error, "%s: this is not text; save it as CSV in UTF-8", path);
	if (starts_with(text->at, mark))
		memmove(text->at, text->at + strlen(mark), text->count -= strlen(mark));
	return true;
}

static bool ends_line(const char *at)
{
	return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

static const char *read_quoted(struct sheet *sheet, const char *at)
{
	for (; *at && (*at != '"' || *++at == '"'); at++) {
		sheet->lines_passed += ends_line(at);
		buffer_add_byte(&sheet->cells, *at);
		sheet->has_open_quote = !at[1];
	}
	return at;
}

static const char *read_cell(struct sheet *sheet, const char *at)
{
	struct buffer *cells = &sheet->cells;
	size_t start = cells->count;
	vector_push(&sheet->starts, start);
	at += strspn(at, " ");
	if (*at == '"')
		at = read_quoted(sheet, at + 1);
	size_t length = strcspn(at, (const char[]){sheet->separator, '\r', '\n', '\0'});
	buffer_add(cells, at, length);
	while (cells->count > start && isblank((unsigned char)vector_last(cells)))
		cells->count--;
	buffer_add_byte(cells, '\0');
	return at + length;
}

bool sheet_next_row(struct sheet *sheet)
{
	if (!*sheet->at)
		return false;
	sheet->line = ++sheet->lines_passed;
	sheet->cells.count = sheet->starts.count = 0;
	const char *at = read_cell(sheet, sheet->at);
	while (*at == sheet->separator)
		at = read_cell(sheet, at + 1);
	at += *at == '\r';
	sheet->at = at + (*at == '\n');
	return true;
}

void sheet_free(struct sheet *sheet)
{
	buffer_free(&sheet->cells);
	vector_free(&sheet->starts);
}

const char *sheet_cell(const struct sheet *sheet, size_t column)
{
	const char *cell = column < sheet->starts.count ? sheet->cells.at + sheet->starts.at[column] : "";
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

bool sheet_number(const char *cell, uint64_t *number, bool *is_rounded)
{
	cell += *cell == '\'' || *cell == '+';
	if (!isdigit((unsigned char)*cell))
		return false;
	if (strpbrk(cell, "eE")) {
		*is_rounded = true;
		return read_scientific(cell, number);
	}
	/* Only one mark parts the thousands, after three digits at most: in 1234.000 it is a point. */
	size_t leading = strspn(cell, digits);
	const char *mark = leading <= 3 ? cell + leading : "";
	for (*number = 0; isdigit((unsigned char)*cell); cell += *cell == *mark ? thousands_mark(cell) : 0)
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, *cell++ - '0', number))
			return false;
	return !*cell || (strchr(".,", *cell) && !cell[1 + strspn(cell + 1, "0")]);
}
