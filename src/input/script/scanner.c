#include "input/script/scanner.h"

#include "input/script/branch.h"
#include "input/script/lines.h"
#include "input/untimed_clock.h"

enum { MOST_FRAMES = 1 << 16, LINES_PER_REPORT = 1 << 14 };

enum sample_state {
	NO_SAMPLE,
	DOUBTED, /* the line could be a command or any stray text; it is a sample only if a frame follows */
	OPEN,
	HAS_OWN_FRAME, /* its heading holds an address, so only a line that starts with a tab adds a frame */
};

struct scanner {
	struct script *script;
	struct item_sink sink;
	struct lines lines;
	bool is_stopped;
	struct item sample;
	enum sample_state state;
	struct buffer sample_text;
	struct origin last_named; /* the process of the last mapping */
	struct map ids_by_command;
	struct untimed_clock untimed_clock;
	bool is_in_command_line; /* of --header, which may run over several lines */
	bool ends_in_program[2]; /* whether the last heading [0] and the last frame [1] ended in a parenthesis
				  */
};

static void emit(struct scanner *scanner, const struct item *item)
{
	if (!scanner->is_stopped)
		scanner->is_stopped = !scanner->sink.take(scanner->sink.context, item);
}

static void emit_line(struct scanner *scanner, enum item_kind kind, const char *line)
{
	emit(scanner, &(struct item){.kind = kind, .line = scanner->lines.number, .text = line});
}

static void reject(struct scanner *scanner, const char *line)
{
	struct word first = word_at(line);
	bool is_frame = (*line == '\t' || *line == ' ') && is_padded_address(first, line);
	emit_line(scanner, is_frame || strstr(line, ") => ") ? ITEM_FRAGMENT : ITEM_UNREADABLE, line);
}

static void close_sample(struct scanner *scanner)
{
	struct item *sample = &scanner->sample;
	if (scanner->state != NO_SAMPLE) {
		sample->kind = scanner->state == DOUBTED ? ITEM_UNREADABLE : sample->kind;
		sample->text = buffer_text(&scanner->sample_text);
		if (sample->is_untimed && sample->kind == ITEM_SAMPLE)
			sample->origin.time = untimed_clock_tick(&scanner->untimed_clock, sample->origin.tid,
								 sample->period);
		emit(scanner, sample);
	}
	scanner->state = NO_SAMPLE;
}

static const char *intern(struct scanner *scanner, struct word word)
{
	return word_length(word) ? names_intern(&scanner->script->names, word.at, word_length(word)) : NULL;
}

/* "sched:sched_switch" is one, and "cycles:ppp" is not. */
static bool is_named_like_tracepoint(const char *event)
{
	const char *colon = event ? strchr(event, ':') : NULL;
	return colon && !strpbrk(event, "/=") && !starts_with(event, "mem:") && !strchr(colon + 1, ':') &&
	       colon[1 + strspn(colon + 1, "ukhIGHpPSDWebRX")];
}

static bool is_trace_event(const char *event)
{
	static const char *const names[] = {"cbr",    "psb",  "ptwrite", "mwait", "pwre",
					    "exstop", "pwrx", "evt",	 "iflag"};
	for (size_t i = 0; event && i < COUNT_OF(names); i++)
		if (*event == *names[i] && strcmp(event, names[i]) == 0)
			return true;
	return false;
}

static enum item_kind kind_of(const struct item *item)
{
	if (starts_with(item->text, "PERF_RECORD_"))
		return ITEM_RECORD;
	if (is_record_text(item->text))
		return ITEM_DEFERRED_STACK;
	if ((!item->event || starts_with(item->event, "branches")) && is_branch_text(item->text))
		return ITEM_BRANCH;
	return is_trace_event(item->event) ? ITEM_TRACE_EVENT : ITEM_SAMPLE;
}

/* Without ids, a line belongs to the process of the last mapping, or else each command is a thread. */
static struct origin origin_of(struct scanner *scanner, const struct heading *heading, const char *command)
{
	struct origin origin = heading->origin;
	if (heading->layout & LAYOUT_IDS)
		return origin;
	origin.pid = scanner->last_named.pid;
	origin.tid = scanner->last_named.tid;
	if (command && origin.pid == NO_ID) {
		struct map_entry *entry = map_put(&scanner->ids_by_command, (uintptr_t)command, 0);
		if (!entry->value)
			entry->value = scanner->ids_by_command.count;
		origin.tid = (int32_t)entry->value;
	}
	return origin;
}

static bool add_branches(struct item *sample, const char *text)
{
	struct branch branch;
	size_t before = sample->branches.count;
	while ((text = script_next_branch(text, &branch)) && sample->branches.count < MOST_FRAMES)
		vector_push(&sample->branches, branch);
	return sample->branches.count > before;
}

/* Whether the text after a heading starts with an address, as opposed to the fields of a tracepoint. */
static bool starts_with_place(const char *text)
{
	struct word first = word_at(text);
	uint64_t address;
	return is_padded_address(first, text) || (take_hex(first.at, &address) == first.end &&
						  !starts_with(first.at, "0x") && strstr(text, " (/"));
}

/* Reads the frame and the branch stack that a heading may hold. `rest` is item.text with its padding. */
static void take_own_frame(struct scanner *scanner, const char *rest)
{
	struct item *sample = &scanner->sample;
	const char *end = script_frame_end(rest);
	if (add_branches(sample, end))
		scanner->state = HAS_OWN_FRAME;
	/* libpfm names counters as tracepoints are named, but only counters have branch stacks or a period
	 * without any fields. */
	bool has_fields = *sample->text && sample->text != end && !starts_with_place(rest);
	sample->is_tracepoint = is_named_like_tracepoint(sample->event) && !sample->branches.count &&
				(has_fields || sample->period <= 1);
	struct script_frame frame;
	struct word own = script_own_frame(sample->text, end);
	if (sample->is_tracepoint && has_fields) {
		buffer_add_text(&scanner->sample_text, sample->text);
	} else if (script_frame_parse(&frame, own.at, own.end, &scanner->script->names)) {
		vector_push(&sample->frames, frame);
		scanner->state = HAS_OWN_FRAME;
	}
}

static void open_sample(struct scanner *scanner, struct item item, const char *line, const char *rest)
{
	struct item *sample = &scanner->sample;
	item.frames = sample->frames;
	item.branches = sample->branches;
	item.frames.count = item.branches.count = scanner->sample_text.count = 0;
	*sample = item;
	scanner->state = OPEN;
	if (item.kind == ITEM_DEFERRED_STACK) {
		buffer_add_text(&scanner->sample_text, item.text);
		return;
	}
	take_own_frame(scanner, rest);
	if (scanner->state == OPEN && !scanner->script->layout && *line) {
		scanner->state = DOUBTED;
		buffer_add_text(&scanner->sample_text, line);
	}
}

static void take_heading(struct scanner *scanner, const struct heading *heading, const char *line)
{
	close_sample(scanner);
	struct item item = {.line = scanner->lines.number,
			    .command = intern(scanner, heading->command),
			    .event = intern(scanner, heading->event),
			    .is_untimed = !(heading->layout & LAYOUT_TIME),
			    .has_period = heading->has_period,
			    .period = heading->period,
			    .text = skip_blanks(heading->rest)};
	item.kind = kind_of(&item);
	item.origin = origin_of(scanner, heading, item.command);
	if (item.kind == ITEM_SAMPLE || item.kind == ITEM_DEFERRED_STACK) {
		open_sample(scanner, item, line, heading->rest);
		return;
	}
	if (item.is_untimed && starts_with(item.text, "PERF_RECORD_COMM"))
		item.origin.time = untimed_clock_now(&scanner->untimed_clock, item.origin.tid);
	struct origin mapper = scanner->last_named;
	if (starts_with(item.text, "PERF_RECORD_MMAP") &&
	    take_id(word_at(word_at(item.text).end).at, &mapper.pid) && mapper.pid > 0)
		scanner->last_named.pid = scanner->last_named.tid = mapper.pid;
	emit(scanner, &item);
}

static bool take_frame(struct scanner *scanner, const char *line)
{
	struct item *sample = &scanner->sample;
	struct script_frame frame;
	const char *end = line + strlen(line);
	if (end[-1] != ')')
		end = script_frame_end(line);
	if (!script_frame_parse(&frame, line, end, &scanner->script->names))
		return false;
	if (*line != '\t' && !frame.has_program && word_at(line).end - line < 12)
		return false;
	if (scanner->state == NO_SAMPLE && !scanner->script->layout) {
		struct heading none;
		heading_parse(&none, "", 0);
		take_heading(scanner, &none, "");
	}
	if (scanner->state == NO_SAMPLE || sample->frames.count == MOST_FRAMES)
		return false;
	if (scanner->state == HAS_OWN_FRAME) /* the address in the heading was that of -F addr */
		sample->frames.count = 0;
	scanner->state = OPEN;
	vector_push(&sample->frames, frame);
	return true;
}

/* "  file.c:12" or "  libc.so[1a40]" from -F srcline, and "|12 code" from -F srccode. */
static bool take_source_line(struct scanner *scanner, const char *line)
{
	struct word word = word_at(line);
	bool is_inlined = ends_with(line, " (inlined)");
	const char *end = line + strlen(line) - (is_inlined ? strlen(" (inlined)") : 0);
	const char *colon = memrchr(line, ':', (size_t)(end - line));
	uint64_t number;
	if (*line == '|' && is_digit(line[1]))
		return true;
	if (word.at == line || end <= line ||
	    !(end[-1] == ']' || (colon && take_decimal(colon + 1, &number) == end)))
		return false;
	if (is_inlined && scanner->state != NO_SAMPLE && scanner->sample.frames.count)
		vector_last(&scanner->sample.frames).is_inlined = true;
	return true;
}

static void take_trace_error(struct scanner *scanner, const char *line)
{
	struct item item = {.kind = ITEM_TRACE_ERROR, .line = scanner->lines.number, .text = line};
	if (!take_time(text_after(line, " time "), &item.origin.time))
		item.origin.time = 0;
	if (!take_id(text_after(line, " pid "), &item.origin.pid) ||
	    !take_id(text_after(line, " tid "), &item.origin.tid))
		item.origin.pid = item.origin.tid = NO_ID;
	item.origin.cpu = NO_CPU;
	close_sample(scanner);
	emit(scanner, &item);
}

/* The line after the frames that holds registers or a branch stack. */
static bool take_tail(struct scanner *scanner, const char *line)
{
	if (scanner->state == NO_SAMPLE || scanner->state == HAS_OWN_FRAME ||
	    script_frame_end(line) != skip_blanks(line))
		return false;
	add_branches(&scanner->sample, line);
	scanner->state = HAS_OWN_FRAME;
	return true;
}

/* What perf script writes to standard error when the recording is incomplete. */
static bool reports_loss(const char *line)
{
	static const char *const phrases[] = {
		" events and lost ", " samples and lost ",	  "AUX data lost ",
		"AUX data had gaps", " instruction trace errors", " unprocessable samples"};
	for (size_t i = 0; i < COUNT_OF(phrases); i++)
		if (strstr(line, phrases[i]))
			return true;
	return false;
}

/* Records may come without a heading, and texts with times may have been joined. */
static bool parse_heading(const struct scanner *scanner, struct heading *heading, const char *line)
{
	if (is_record_text(line))
		return heading_parse(heading, line, 0);
	return heading_parse(heading, line, scanner->script->layout) ||
	       (heading_guess(heading, line) &&
		(heading->layout & LAYOUT_TIME || is_record_text(skip_blanks(heading->rest))));
}

/* Takes a line that may be something other than a heading. `heading` is NULL if it cannot be one. */
static bool take_other_line(struct scanner *scanner, const struct heading *heading, const char *line)
{
	bool has_fields = heading && heading->layout;
	if (*line == '#' && (line[1] == ' ' || !line[1] || (!heading && scanner->script->layout))) {
		scanner->is_in_command_line = starts_with(line, "# cmdline");
		return true;
	}
	if (!has_fields && scanner->is_in_command_line)
		return true;
	if (!has_fields && reports_loss(line)) {
		emit_line(scanner, ITEM_LOSS, line);
		return true;
	}
	bool awaits_frames = scanner->state == OPEN || scanner->state == DOUBTED;
	return take_tail(scanner, line) ||
	       (awaits_frames && (!has_fields || ends_with(line, ")")) && take_frame(scanner, line)) ||
	       (!has_fields && take_source_line(scanner, line));
}

static void take_line(struct scanner *scanner, const char *line)
{
	if (*line == '\t' && take_frame(scanner, line))
		return;
	if (starts_with(skip_blanks(line), "instruction trace error")) {
		take_trace_error(scanner, line);
		return;
	}
	struct heading heading;
	bool fits = parse_heading(scanner, &heading, line);
	bool is_sure = fits && !starts_with(line, "# ") &&
		       (heading.layout & LAYOUT_TIME || is_record_text(skip_blanks(heading.rest)));
	if (!is_sure && take_other_line(scanner, fits ? &heading : NULL, line))
		return;
	scanner->is_in_command_line = false;
	if (is_sure || (fits && (heading.layout || scanner->state != OPEN)))
		take_heading(scanner, &heading, line);
	else
		reject(scanner, line);
}

/* Whether this is the last line and incomplete. A missing line end proves nothing, since editors drop it, but
 * a missing (PROGRAM) does if the lines before had one. */
static bool breaks_off(struct scanner *scanner, const char *line)
{
	const struct lines *lines = &scanner->lines;
	bool *has_programs = &scanner->ends_in_program[*line == '\t'];
	if (likely(!lines->is_in_line) || lines->offset < lines->file->size) {
		*has_programs = *line ? line[strlen(line) - 1] == ')' : *has_programs;
		return false;
	}
	const char *last_open = strrchr(line, '(');
	return (last_open && !strchr(last_open, ')')) || (*has_programs && *line && !ends_with(line, ")"));
}

bool script_scan(struct script *script, struct item_sink sink, const struct progress *progress,
		 struct error *error)
{
	struct scanner scanner = {.script = script,
				  .sink = sink,
				  .lines.file = script->file,
				  .last_named = {.pid = NO_ID, .tid = NO_ID}};
	for (const char *line; !scanner.is_stopped && (line = lines_next(&scanner.lines, error));) {
		if (scanner.lines.is_damaged)
			scanner.state = NO_SAMPLE; /* the frames that follow may be another sample's */
		else if (breaks_off(&scanner, line))
			script->cut_line = scanner.lines.number;
		else if (*line)
			take_line(&scanner, line);
		else
			close_sample(&scanner);
		if (scanner.lines.number % LINES_PER_REPORT == 0)
			progress_report(progress, scanner.lines.offset, script->file->size);
	}
	close_sample(&scanner);
	script->is_overwritten = scanner.lines.is_overwritten;
	script->first_overwritten = scanner.lines.first_overwritten;
	vector_free(&scanner.sample.frames);
	vector_free(&scanner.sample.branches);
	buffer_free(&scanner.sample_text);
	buffer_free(&scanner.lines.window);
	map_free(&scanner.ids_by_command);
	untimed_clock_free(&scanner.untimed_clock);
	return !error_is_set(error);
}
