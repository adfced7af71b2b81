#include "input/script/layout.h"

#include "input/script/heading.h"
#include "input/script/lines.h"

enum { ENOUGH_HEADINGS = 2000, MOST_LINES = 100000 };

/* How many lines fit each of heading_layouts. */
struct fits {
	uint64_t lines;
	uint64_t padded[LAYOUT_COUNT]; /* with their ids padded, if the layout has ids */
	uint64_t any[LAYOUT_COUNT];
	uint64_t with_misc[LAYOUT_COUNT];
};

static void add_fits(struct fits *sum, const struct fits *fits)
{
	sum->lines += fits->lines;
	for (size_t i = 0; i < LAYOUT_COUNT; i++) {
		sum->padded[i] += fits->padded[i];
		sum->any[i] += fits->any[i];
		sum->with_misc[i] += fits->with_misc[i];
	}
}

/* Returns whether the line is surely a heading: it has a time, or some field and then an address. */
static bool try_layouts(struct fits *fits, const char *line)
{
	bool is_heading = false;
	*fits = (struct fits){.lines = 1};
	for (size_t i = 0; i < LAYOUT_COUNT; i++) {
		struct heading heading;
		if (!heading_parse(&heading, line, heading_layouts[i]))
			continue;
		struct word next = word_at(heading.rest);
		fits->any[i] = 1;
		fits->padded[i] = heading.has_padded_ids || !(heading.layout & LAYOUT_IDS);
		is_heading |= heading.layout & LAYOUT_TIME ||
			      (heading.rest > line && (is_padded_address(next, heading.rest) ||
						       (heading.layout && starts_with(next.at, "0x"))));
		fits->with_misc[i] = !(heading.layout & LAYOUT_IDS) && heading.origin.cpu == NO_CPU &&
				     heading_parse(&heading, line, heading.layout | LAYOUT_MISC);
	}
	return is_heading;
}

static bool looks_like_frame(const char *line)
{
	struct word word = word_at(line);
	uint64_t address;
	return take_hex(word.at, &address) == word.end &&
	       (*line == '\t' || word.end - line > ADDRESS_WIDTH || ends_with(line, ")"));
}

/* The layout that says most, of those that fit nearly all headings. */
static unsigned choose_layout(const struct fits *fits)
{
	size_t chosen = 0;
	while (chosen < LAYOUT_COUNT - 1 && (!fits->lines || fits->padded[chosen] * 10 < fits->lines * 9))
		chosen++;
	/* Text that has lost its padding has ids if there is a number in their place in every heading. */
	unsigned layout = heading_layouts[chosen];
	for (size_t i = 0; layout && i < chosen; i++)
		if (heading_layouts[i] == (layout | LAYOUT_IDS) && fits->any[i] >= fits->any[chosen])
			return heading_layouts[i];
	return layout | (fits->lines && fits->with_misc[chosen] == fits->any[chosen] ? LAYOUT_MISC : 0);
}

bool script_find_layout(const struct file *file, unsigned *layout, struct error *error)
{
	struct lines lines = {.file = file};
	struct fits all = {0}, doubted = {0}; /* the line before, which is a heading if a frame follows */
	bool is_in_stack = false;
	for (const char *line; all.lines < ENOUGH_HEADINGS && lines.number < MOST_LINES &&
			       (line = lines_next(&lines, error));) {
		bool is_frame = looks_like_frame(line);
		if (is_frame && !is_in_stack)
			add_fits(&all, &doubted);
		is_in_stack = *line && (is_in_stack || is_frame);
		doubted = (struct fits){0};
		if (!*line || *line == '\t' || lines.is_damaged || starts_with(line, "# ") ||
		    strstr(line, "PERF_RECORD_") || strstr(line, "DEFERRED CALLCHAIN"))
			continue;
		if (try_layouts(&doubted, line)) {
			add_fits(&all, &doubted);
			doubted = (struct fits){0};
		}
	}
	buffer_free(&lines.window);
	*layout = choose_layout(&all);
	return !error_is_set(error);
}
