#include "output/source_cells.h"

#include <stdio.h>

struct short_text show_percent(uint64_t part, uint64_t whole)
{
	struct short_text shown;
	snprintf(shown.text, sizeof shown.text, "%.1f", whole ? 100 * (double)part / (double)whole : 0);
	return shown;
}

void add_source_text(struct buffer *out, const char *text, size_t width)
{
	enum { TAB_WIDTH = 4, LONGEST = 1000 }; /* generated code can have a whole table on one line */
	AUTO_BUFFER struct buffer expanded = {0};
	size_t column = 0, cut_at = 0;
	width = width ? width : LONGEST;
	for (const char *at = text; *at; at++) {
		bool starts_character = (*at & 0xc0) != 0x80;
		if (starts_character && column + strlen("..") <= width)
			cut_at = expanded.count;
		if (starts_character && column >= width) {
			expanded.count = cut_at;
			buffer_add_text(&expanded, "..");
			break;
		}
		size_t blanks = *at == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 0;
		if (blanks)
			buffer_printf(&expanded, "%*s", (int)blanks, "");
		else
			buffer_add_byte(&expanded, *at);
		column += blanks ? blanks : starts_character;
	}
	add_printable(out, buffer_text(&expanded));
}

void end_row(struct buffer *out)
{
	while (out->count && vector_last(out) == ' ')
		out->count--;
	buffer_add_byte(out, '\n');
}
