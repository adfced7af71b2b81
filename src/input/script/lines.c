#include "input/script/lines.h"

enum { READ_SIZE = 256 << 10 };

char line_end_in(const char *start, size_t size)
{
	return memchr(start, '\n', size) || !memchr(start, '\r', size) ? '\n' : '\r';
}

/* The line ends in a NUL. Returns its new end. */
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
	const char *added = window->at + window->count,
		   *nul = lines->first_nul ? NULL : memchr(added, 0, size);
	if (nul)
		lines->first_nul = lines->offset + (uint64_t)(nul - added);
	window->count += size;
	lines->offset += size;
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
			return line_trim(start, end ? end : start + left);
		}
		if (is_all || !read_more(lines, error))
			return NULL;
	}
}
