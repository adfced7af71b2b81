#include "input/script/heading.h"

/* The kernel keeps 15 bytes of a command. Other tools that write this format allow more. */
enum { KERNEL_COMMAND_LENGTH = 15, LONGEST_COMMAND = 128 };

/* The widths that perf pads its fields to. That of an id is 5 or 7, depending on the release. */
enum { ID_WIDTH = 5, MISC_WIDTH = 5, PERIOD_WIDTH = 10 };

const unsigned heading_layouts[LAYOUT_COUNT] = {
	LAYOUT_IDS | LAYOUT_TIME, LAYOUT_TIME, LAYOUT_IDS | LAYOUT_EVENT, LAYOUT_IDS, LAYOUT_EVENT, 0};

bool is_record_text(const char *text)
{
	return (*text == 'P' && starts_with(text, "PERF_RECORD_")) ||
	       (*text == 'D' && starts_with(text, "DEFERRED CALLCHAIN"));
}

/* Of the field from heading->rest to `end`, with its padding but without the blank that separates it. */
static size_t field_width(const struct heading *heading, const char *line, const char *end)
{
	return (size_t)(end - heading->rest) - (heading->rest > line);
}

/* Steps over a field that is padded on the right, so that its blanks do not widen the next one. */
static void skip_padded(struct heading *heading, struct word field, size_t width)
{
	heading->rest = field.end;
	while ((size_t)(heading->rest - field.at) < width && starts_with(heading->rest, "  "))
		heading->rest++;
}

/* Each take_ function reads one field at heading->rest, if it is there, and steps over it. */
static bool take_ids(struct heading *heading, const char *line)
{
	struct word word = word_at(heading->rest);
	struct origin *origin = &heading->origin;
	const char *end = take_id(word.at, &origin->tid);
	if (!end)
		return false;
	size_t width = field_width(heading, line, end);
	heading->has_padded_ids = width >= ID_WIDTH;
	heading->rest = word.end;
	if (*end != '/')
		return end == word.end && (width < PERIOD_WIDTH || heading->layout & LAYOUT_TIME);
	origin->pid = origin->tid;
	skip_padded(heading, (struct word){end + 1, word.end}, width);
	return take_id(end + 1, &origin->tid) == word.end;
}

static bool take_cpu(struct heading *heading)
{
	struct word word = word_at(heading->rest);
	int32_t cpu;
	if (*word.at != '[' || word.end[-1] != ']' || take_id(word.at + 1, &cpu) != word.end - 1)
		return false;
	heading->origin.cpu = cpu < CPU_LIMIT ? cpu : NO_CPU;
	heading->rest = word.end;
	return true;
}

/* -F misc */
static bool take_misc(struct heading *heading)
{
	struct word word = word_at(heading->rest);
	if (!word_length(word) || is_digit(*word.at) || strspn(word.at, "KUHGgMESp") != word_length(word))
		return false;
	skip_padded(heading, word, MISC_WIDTH);
	return true;
}

/* -F tod */
static void take_time_of_day(struct heading *heading)
{
	struct word date = word_at(heading->rest);
	if (word_length(date) != strlen("2000-01-01") || date.at[4] != '-')
		return;
	struct word time = word_at(date.end);
	if (word_length(time) >= strlen("00:00:00") && time.at[2] == ':')
		heading->rest = time.end;
}

static bool take_timestamp(struct heading *heading)
{
	struct word word = word_at(heading->rest);
	const char *end = take_time(word.at, &heading->origin.time);
	heading->rest = word.end;
	/* perf prints six or nine decimals, whereas a version number in a command has one or two. */
	return end && end + 1 == word.end && *end == ':' && end - strchr(word.at, '.') > 3;
}

static bool is_event(struct word word)
{
	return word_length(word) > 1 && word.end[-1] == ':' && !is_record_text(word.at);
}

/* Only its width tells a period from an id or an address, unless it stands between two fields that are
 * unmistakable. */
static void take_period(struct heading *heading, const char *line, bool follows_cpu_or_time)
{
	struct word word = word_at(heading->rest);
	uint64_t period;
	if (take_decimal(word.at, &period) != word.end)
		return;
	size_t width = field_width(heading, line, word.end);
	bool is_padded = width >= PERIOD_WIDTH;
	if (is_event(word_at(word.end)) ? is_padded || follows_cpu_or_time
					: is_padded && width < ADDRESS_WIDTH - 1) {
		heading->has_period = true;
		heading->period = period;
		heading->rest = word.end;
	}
}

static bool take_event(struct heading *heading)
{
	struct word word = word_at(heading->rest);
	if (!is_event(word))
		return false;
	heading->event = (struct word){word.at, word.end - 1};
	heading->rest = word.end;
	return true;
}

/* Whether a heading with neither time nor event can end here: at the end of the line, or before a padded
 * field, a branch stack, a record or the fields of a tracepoint. */
static bool can_end_at(const char *text)
{
	struct word word = word_at(text);
	return !word_length(word) || word.at - text >= 2 || is_padded_address(word, text) ||
	       starts_with(word.at, "0x") || is_record_text(word.at) ||
	       memchr(word.at, '=', word_length(word));
}

/* Reads what follows the command. */
static bool take_fields(struct heading *heading, const char *line)
{
	unsigned layout = heading->layout;
	if (layout & LAYOUT_IDS && !take_ids(heading, line))
		return false;
	bool has_cpu = take_cpu(heading);
	if (has_cpu || layout & LAYOUT_IDS)
		take_misc(heading);
	else if (layout & LAYOUT_MISC && !take_misc(heading))
		return false;
	take_time_of_day(heading);
	if (layout & LAYOUT_TIME && !take_timestamp(heading))
		return false;
	take_period(heading, line, has_cpu || layout & LAYOUT_TIME);
	if (layout & LAYOUT_TIME) {
		take_event(heading);
		return true;
	}
	if (layout & LAYOUT_EVENT)
		return take_event(heading) || is_record_text(skip_blanks(heading->rest));
	/* The blanks at the start of a line are the padding of its command, unless an address follows. */
	struct word first = word_at(line);
	if (heading->rest == line && first.at > line)
		return is_padded_address(first, line + 1) || starts_with(first.at, "0x");
	return can_end_at(heading->rest);
}

/* Tries each end of the command in turn. What fits within a command is followed by the real fields, so the
 * reading that gets furthest is the right one. */
bool heading_parse(struct heading *heading, const char *line, unsigned layout)
{
	const char *start = skip_blanks(line);
	bool fits = false;
	for (const char *end = line; end - start <= (fits ? KERNEL_COMMAND_LENGTH : LONGEST_COMMAND);) {
		struct heading tried = {.layout = layout,
					.command = {start, MAX(start, end)},
					.origin = {.pid = NO_ID, .tid = NO_ID, .cpu = NO_CPU},
					.rest = end};
		if (take_fields(&tried, line) && (!fits || tried.rest > heading->rest)) {
			*heading = tried;
			fits = true;
			if (layout & LAYOUT_TIME && tried.rest - start > KERNEL_COMMAND_LENGTH)
				break; /* too long to be part of a command */
		}
		struct word next = word_at(end);
		if (!word_length(next) || (fits && !layout) || (end > line && is_padded_address(next, end)))
			break;
		end = next.end;
	}
	return fits;
}

bool heading_guess(struct heading *heading, const char *line)
{
	for (size_t i = 0; i < LAYOUT_COUNT; i++)
		if (heading_parse(heading, line, heading_layouts[i]))
			return true;
	return false;
}
