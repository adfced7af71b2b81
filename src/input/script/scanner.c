#include "input/script/scanner.h"

#include "input/script/lines.h"

enum { MOST_FRAMES = 1 << 16, LINES_PER_REPORT = 1 << 14 };

enum sample_state {
	NO_SAMPLE,
	DOUBTED, /* its heading could be any remark, unless a frame follows */
	OPEN,
	HAS_OWN_FRAME, /* in its heading, so that only a tab marks a further one */
};

struct scanner {
	struct script *script;
	struct item_sink sink;
	struct lines lines;
	bool is_stopped;
	struct item sample;
	enum sample_state state;
	struct buffer sample_text;
	struct origin last_named; /* the thread of lines that name none */
	struct map ids_by_command;
	bool ends_in_program[2]; /* the last line that had no tab before it, and the last that had */
};

static void emit(struct scanner *scanner, const struct item *item)
{
	if (!scanner->is_stopped)
		scanner->is_stopped = !scanner->sink.take(scanner->sink.context, item);
}

static void reject(struct scanner *scanner, const char *line)
{
	emit(scanner, &(struct item){.kind = ITEM_UNREADABLE, .line = scanner->lines.number, .text = line});
}

static void close_sample(struct scanner *scanner)
{
	struct item *sample = &scanner->sample;
	if (scanner->state != NO_SAMPLE) {
		sample->kind = scanner->state == DOUBTED ? ITEM_UNREADABLE : ITEM_SAMPLE;
		sample->text = buffer_text(&scanner->sample_text);
		emit(scanner, sample);
	}
	scanner->state = NO_SAMPLE;
}

static const char *intern(struct scanner *scanner, struct word word)
{
	return word_length(word) ? names_intern(&scanner->script->names, word.at, word_length(word)) : NULL;
}

/* "sched:sched_switch" is one, and "cycles:ppp" is not. */
static bool is_tracepoint(const char *event)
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
	if ((!item->event || starts_with(item->event, "branches")) && strstr(item->text, " => "))
		return ITEM_BRANCH;
	return is_trace_event(item->event) ? ITEM_TRACE_EVENT : ITEM_SAMPLE;
}

/* Without ids, each command stands for a thread. */
static struct origin origin_of(struct scanner *scanner, const struct heading *heading, const char *command)
{
	struct origin origin = heading->origin;
	if (heading->has_thread)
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

static void open_sample(struct scanner *scanner, struct item item, const char *line)
{
	struct item *sample = &scanner->sample;
	item.frames = sample->frames;
	item.branches = sample->branches;
	item.frames.count = item.branches.count = scanner->sample_text.count = 0;
	*sample = item;
	sample->is_tracepoint = is_tracepoint(item.event);
	scanner->state = OPEN;

	struct script_frame frame;
	const char *end = script_frame_end(item.text);
	struct word own = script_own_frame(item.text, end);
	if (!sample->is_tracepoint && script_frame_parse(&frame, own.at, own.end, &scanner->script->names)) {
		vector_push(&sample->frames, frame);
		scanner->state = HAS_OWN_FRAME;
	}
	if (!sample->is_tracepoint && add_branches(sample, end))
		scanner->state = HAS_OWN_FRAME;
	if (scanner->state == OPEN && scanner->script->grade == HEADING_IS_BARE && *line)
		scanner->state = DOUBTED;
	buffer_add_text(&scanner->sample_text, scanner->state == DOUBTED ? line
					       : sample->is_tracepoint	 ? item.text
									 : "");
}

static void take_heading(struct scanner *scanner, const struct heading *heading, const char *line)
{
	close_sample(scanner);
	struct item item = {.line = scanner->lines.number,
			    .command = intern(scanner, heading->command),
			    .event = intern(scanner, heading->event),
			    .has_period = heading->has_period,
			    .period = heading->period,
			    .text = skip_blanks(heading->rest)};
	item.kind = kind_of(&item);
	item.origin = origin_of(scanner, heading, item.command);
	if (item.kind == ITEM_SAMPLE) {
		open_sample(scanner, item, line);
		return;
	}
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
	if (scanner->state == NO_SAMPLE && scanner->script->grade == HEADING_IS_BARE) {
		struct heading none = heading_parse("");
		take_heading(scanner, &none, "");
	}
	if (scanner->state == NO_SAMPLE || sample->frames.count == MOST_FRAMES)
		return false;
	if (scanner->state == HAS_OWN_FRAME) /* that was the address of the data */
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

/* What perf prints after the frames. */
static bool take_tail(struct scanner *scanner, const char *line)
{
	if (scanner->state == NO_SAMPLE || scanner->state == HAS_OWN_FRAME ||
	    script_frame_end(line) != skip_blanks(line))
		return false;
	add_branches(&scanner->sample, line);
	scanner->state = HAS_OWN_FRAME;
	return true;
}

static void take_line(struct scanner *scanner, const char *line)
{
	enum heading_grade grade = scanner->script->grade;
	if (*line == '\t' && take_frame(scanner, line))
		return;
	if (starts_with(skip_blanks(line), "instruction trace error")) {
		take_trace_error(scanner, line);
		return;
	}
	struct heading heading = heading_parse(line);
	bool is_record = starts_with(skip_blanks(heading.rest), "PERF_RECORD_");
	bool awaits_frames = scanner->state == OPEN || scanner->state == DOUBTED;
	if (heading.grade != HEADING_HAS_TIME && !is_record) {
		if (*line == '#' || take_tail(scanner, line) ||
		    (awaits_frames && !(heading.grade && !ends_with(line, ")")) && take_frame(scanner, line)))
			return;
		if (heading.grade == HEADING_IS_BARE && take_source_line(scanner, line))
			return;
	}
	if (is_record || (heading.grade >= grade && (heading.grade || scanner->state != OPEN)))
		take_heading(scanner, &heading, line);
	else
		reject(scanner, line);
}

/* An editor may drop the last line end, but not the program in parentheses that ends lines of that kind. */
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
		if (breaks_off(&scanner, line))
			script->cut_line = scanner.lines.number;
		else if (*line)
			take_line(&scanner, line);
		else
			close_sample(&scanner);
		if (scanner.lines.number % LINES_PER_REPORT == 0)
			progress_report(progress, scanner.lines.offset, script->file->size);
	}
	close_sample(&scanner);
	script->first_nul = scanner.lines.first_nul;
	vector_free(&scanner.sample.frames);
	vector_free(&scanner.sample.branches);
	buffer_free(&scanner.sample_text);
	buffer_free(&scanner.lines.window);
	map_free(&scanner.ids_by_command);
	return !error_is_set(error);
}
