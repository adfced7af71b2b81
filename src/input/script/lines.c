#include "input/script/lines.h"

enum { READ_SIZE = 256 << 10 };

char line_end_in(const char *start, size_t size)
{
	return memchr(start, '\n', size) || !memchr(start, '\r', size) ? '\n' : '\r';
}

/* Removes colours and no-break spaces from a line that ends in a NUL. Returns its new end. */
static char *make_plain(char *start, const char *end)
{
	char *to = start;
	for (const char *from = start; from < end;) {
		size_t colour = from[0] == '\033' && from[1] == '[' ? 2 + strspn(from + 2, "0123456789;") : 0;
		if (colour && (from[colour] == 'm' || from[colour] == 'K')) {
			from += colour + 1;
		} else if (from[0] == '\xc2' && from[1] == '\xa0') {
			*to++ = ' ';
			from += 2;
		} else {
			*to++ = *from++;
		}
	}
	return to;
}

char *line_trim(char *start, char *end)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	*end = '\0';
	if (memchr(start, '\033', (size_t)(end - start)) || memchr(start, '\xc2', (size_t)(end - start)))
		end = make_plain(start, end);
	while (end > start && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	while (*start == *byte_order_mark && strncmp(start, byte_order_mark, strlen(byte_order_mark)) == 0)
		start += strlen(byte_order_mark);
	return start;
}

/* One 0xff is a letter in Latin-1, so it takes two. */
static const char *find_overwritten(const char *text, size_t size)
{
	const char *nul = memchr(text, 0, size), *ones = memchr(text, 0xff, size);
	if (ones)
		ones = memmem(ones, size - (size_t)(ones - text), "\xff\xff", 2);
	return nul && ones ? MIN(nul, ones) : nul ? nul : ones;
}

static bool read_more(struct lines *lines, struct error *error)
{
	struct buffer *window = &lines->window;
	window->count -= lines->taken;
	if (window->count)
		memmove(window->at, window->at + lines->taken, window->count);
	lines->taken = 0;
	size_t size = (size_t)MIN(READ_SIZE, lines->file->size - lines->offset);
	if (!file_read(lines->file, lines->offset, buffer_room(window, size + 1), size, error))
		return false;
	window->count += size;
	lines->offset += size;
	const char *overwritten = lines->is_overwritten ? NULL : find_overwritten(window->at, window->count);
	if (overwritten) {
		lines->is_overwritten = true;
		lines->first_overwritten =
			lines->offset - window->count + (uint64_t)(overwritten - window->at);
	}
	if (!lines->line_end)
		lines->line_end = line_end_in(window->at, window->count);
	return true;
}

char *lines_next(struct lines *lines, struct error *error)
{
	for (;;) {
		size_t left = lines->window.count - lines->taken;
		char *start = left ? lines->window.at + lines->taken : NULL;
		char *end = left ? memchr(start, lines->line_end, left) : NULL;
		bool is_all = lines->offset == lines->file->size;
		if (end || (left && (is_all || left >= LONGEST_LINE))) {
			lines->taken += end ? (size_t)(end - start) + 1 : left;
			lines->number += !lines->is_in_line;
			lines->is_in_line = !end;
			end = end ? end : start + left;
			lines->is_damaged =
				lines->is_overwritten && find_overwritten(start, (size_t)(end - start));
			return line_trim(start, end);
		}
		if (is_all || !read_more(lines, error))
			return NULL;
	}
}
