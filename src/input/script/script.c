#include "input/script/script.h"

#include "input/reader.h"
#include "input/script/branch.h"
#include "input/script/lines.h"
#include "input/script/records.h"
#include "input/script/transfers.h"
#include "input/watermark.h"

#include <inttypes.h>

enum { PERF_MAX_STACK = 127, SHOWN_LENGTH = 80 };

struct script_reader {
	struct script script;
	struct watermark watermark;
	struct map events; /* by interned name: the index in the recording set, plus one */
	bool has_mappings;
};

/* Whether only perf would have written the line. */
static bool is_telling(const char *line, const struct heading *heading, struct names *names)
{
	struct script_frame frame;
	struct branch branch;
	const char *place = *line == '\t' || !heading->grade ? line : heading->rest;
	bool has_place = script_frame_parse(&frame, place, script_frame_end(place), names);
	return (heading->grade == HEADING_HAS_TIME && heading->has_thread && heading->event.at) ||
	       (heading->grade && strstr(line, " => ")) || script_next_branch(line, &branch) ||
	       (has_place && (frame.path || (*place <= ' ' && word_at(place).end - place >= 16))) ||
	       (heading->command.at &&
		script_frame_parse(&frame, heading->rest, script_frame_end(heading->rest), names) &&
		frame.path);
}

/* False if it is not perf script's. */
static bool find_grade(struct cursor start, enum heading_grade *grade)
{
	AUTO_BUFFER struct buffer text = {0};
	struct names names = {0};
	bool is_perfs = false;
	buffer_add(&text, start.at, cursor_left(&start));
	char line_end = line_end_in(text.at, text.count);
	buffer_add_byte(&text, line_end);
	*grade = HEADING_IS_BARE;
	for (char *at = text.at, *end; (end = memchr(at, line_end, (size_t)(text.at + text.count - at)));
	     at = end + 1) {
		if (!is_perfs && memchr(at, '\0', (size_t)(end - at)))
			break;
		const char *line = line_trim(at, end);
		const char *word = skip_blanks(line);
		bool is_sanitizer_frame = word[0] == '#' && is_digit(word[1]);
		if (*line == '#' || is_sanitizer_frame)
			continue;
		struct heading heading = heading_parse(line);
		is_perfs = is_perfs || is_telling(line, &heading, &names);
		if (*line != '\t')
			*grade = MAX(*grade, heading.grade);
	}
	names_free(&names);
	return is_perfs;
}

bool is_script(struct cursor start)
{
	enum heading_grade ignored;
	return find_grade(start, &ignored);
}

struct script_indexer {
	struct script_reader *reader;
	struct builder builder;
	struct map commands;	    /* by tid */
	VECTOR(const char *) paths; /* in the order they came */
	uint64_t branch_count, guessed_count, lost_count, unread_count, first_unread;
	char *first_unread_text;
};

static void remember_path(struct script_indexer *indexer, const char *path)
{
	struct map_entry *entry =
		path ? map_put(&indexer->reader->script.programs, (uintptr_t)path, 0) : NULL;
	if (entry && !entry->value++)
		vector_push(&indexer->paths, path);
}

static void remember_thread(struct script_indexer *indexer, const struct item *item)
{
	struct recording *recording = indexer->builder.recording;
	struct origin origin = item->origin;
	builder_thread_seen(&indexer->builder, origin);
	if (origin.time && (!recording->first_time || origin.time < recording->first_time))
		recording->first_time = origin.time;
	if (!item->command || !origin.tid)
		return;
	/* A new name is taken for an exec, so that earlier samples keep the old one. */
	struct map_entry *known = map_put(&indexer->commands, (uint32_t)origin.tid, 0);
	if (known->pointer != item->command)
		builder_name(&indexer->builder, origin, item->command,
			     known->pointer && !indexer->reader->has_mappings);
	known->pointer = (void *)item->command;
}

static void remember_sample(struct script_indexer *indexer, const struct item *item)
{
	struct recording_set *set = indexer->builder.recording->set;
	struct map_entry *known = map_put(&indexer->reader->events, (uintptr_t)item->event, 0);
	if (!known->value) {
		const char *name = item->event ? item->event : "samples";
		bool is_clock = starts_with(name, "cpu-clock") || starts_with(name, "task-clock");
		known->value =
			1 + recording_set_add_event(
				    set, (struct sampled_event){.name = name,
								.counts_time = is_clock && item->has_period,
								.is_tracepoint = item->is_tracepoint});
	}
	set->sampled_events.at[known->value - 1].sample_count++;
	watermark_add(&indexer->reader->watermark, item->origin.time);
	remember_thread(indexer, item);
	vector_each (frame, &item->frames)
		remember_path(indexer, frame->path);
}

static void remember_unread(struct script_indexer *indexer, const struct item *item)
{
	if (indexer->unread_count++)
		return;
	indexer->first_unread = item->line;
	indexer->first_unread_text = format_text("%.*s", SHOWN_LENGTH, skip_blanks(item->text));
}

static void remember_branch(struct script_indexer *indexer, const struct item *item)
{
	struct script_branch branch;
	if (!script_branch_parse(&branch, item->text, &indexer->reader->script.names)) {
		remember_unread(indexer, item);
		return;
	}
	indexer->branch_count++;
	indexer->guessed_count += !branch.flags;
	remember_thread(indexer, item);
	remember_path(indexer, branch.from.path);
	remember_path(indexer, branch.to.path);
}

static bool index_item(void *context, const struct item *item)
{
	struct script_indexer *indexer = context;
	switch (item->kind) {
	case ITEM_SAMPLE: remember_sample(indexer, item); break;
	case ITEM_BRANCH: remember_branch(indexer, item); break;
	case ITEM_TRACE_EVENT: remember_thread(indexer, item); break;
	case ITEM_TRACE_ERROR: break;
	case ITEM_UNREADABLE: remember_unread(indexer, item); break;
	case ITEM_RECORD:
		indexer->lost_count += script_record_read(&indexer->builder, item);
		indexer->reader->has_mappings = indexer->builder.mapped_files.count;
		break;
	}
	return true;
}

/* perf has done the naming, so a program that only the text names is never looked for. */
static void add_programs(struct script_indexer *indexer, struct programs *programs)
{
	vector_each (path, &indexer->paths) {
		size_t known = programs->all.count;
		enum program_kind kind = starts_with(*path, "[kernel") ? PROGRAM_KERNEL : PROGRAM_FILE;
		struct program *program = programs_add(programs, kind, *path, &(struct build_id){0});
		if (programs->all.count > known) {
			program->status = PROGRAM_FOUND;
			program->is_loaded = true;
		}
		program_load(program);
		map_put(&indexer->reader->script.programs, (uintptr_t)*path, 0)->pointer = program;
	}
}

static void report(const struct script_indexer *indexer, struct recording_set *set, const char *name)
{
	set->skipped_records += indexer->unread_count;
	set->lost_samples += indexer->lost_count;
	if (indexer->unread_count)
		warnings_add(
			set->warnings, "skipped_lines",
			"%s: skipped %s line%s that perf script does not write for a sample; the first is line %" PRIu64
			": %s",
			name, show_count(indexer->unread_count).text, plural(indexer->unread_count),
			indexer->first_unread, indexer->first_unread_text);
	if (indexer->reader->script.first_nul)
		warnings_add(set->warnings, "damaged_input",
			     "%s: has bytes that are no text at offset %" PRIu64
			     ", and the rest is converted; make the text again",
			     name, indexer->reader->script.first_nul);
	if (indexer->reader->script.cut_line)
		warnings_add(set->warnings, "damaged_input",
			     "%s: breaks off in line %" PRIu64
			     ", and what comes before is converted; make the text again",
			     name, indexer->reader->script.cut_line);
	if (indexer->lost_count)
		warnings_add(
			set->warnings, "lost_samples",
			"%s: %s sample%s lost while recording; give perf record a larger buffer (-m 64M) or a lower rate (-F)",
			name, show_count(indexer->lost_count).text, plural(indexer->lost_count));
	if (indexer->guessed_count)
		warnings_add(
			set->warnings, "guessed_branches",
			"%s: the branches have no flags, so calls and returns are guessed from their targets; add -F +flags to perf script, or convert perf.data itself",
			name);
	if (indexer->branch_count && indexer->reader->script.grade != HEADING_HAS_TIME)
		warnings_add(
			set->warnings, "no_timestamps",
			"%s: the branches have no times, so each line is drawn as one nanosecond; add -F +time --ns to perf script",
			name);
}

struct sampler {
	const struct script_reader *reader;
	struct sample_sink sink;
	uint64_t done;
	VECTOR(struct named_frame) frames;
	VECTOR(uint64_t) chain;
};

/* Bare addresses are named here if the text has the mappings for it. */
static void add_stack(struct sampler *sampler, const struct item *item, struct sample *sample)
{
	bool has_names = !sampler->reader->has_mappings;
	sampler->frames.count = sampler->chain.count = 0;
	vector_each (frame, &item->frames) {
		vector_push(&sampler->chain, frame->address);
		vector_push(&sampler->frames,
			    (struct named_frame){frame->address, frame->symbol,
						 script_program(&sampler->reader->script, frame->path),
						 frame->is_inlined});
		has_names |= frame->symbol != NULL;
	}
	struct named_frame *frames = sampler->frames.at;
	for (size_t i = sampler->frames.count; i > 1; i--)
		if (frames[i - 2].is_inlined && !frames[i - 2].program &&
		    frames[i - 2].address == frames[i - 1].address)
			frames[i - 2].program = frames[i - 1].program;
	if (has_names) {
		sample->frames = frames;
		sample->frame_count = sampler->frames.count;
	} else if (sampler->chain.count > 1) {
		sample->chain = sampler->chain.at;
		sample->chain_count = sampler->chain.count;
	}
}

static bool deliver(void *context, const struct item *item)
{
	struct sampler *sampler = context;
	const struct script_reader *reader = sampler->reader;
	if (item->kind != ITEM_SAMPLE)
		return true;
	if (sampler->done % WATERMARK_BLOCK == 0)
		sampler->sink.settle(sampler->sink.context,
				     watermark_after(&reader->watermark, sampler->done));
	sampler->done++;

	uint64_t event = map_get(&reader->events, (uintptr_t)item->event, 0);
	uint64_t address = item->frames.count ? item->frames.at->address : 0;
	struct sample_field field = {.name = "fields", .text = item->text};
	struct sample sample = {
		.time = item->origin.time,
		.thread = script_thread(&reader->script, item->origin),
		.cpu = item->origin.cpu,
		.event = (uint32_t)event - 1,
		.period = item->has_period ? item->period : 1,
		.is_in_kernel = address >> 63,
		.address = address,
		.chain_limit = PERF_MAX_STACK,
		.branches = item->branches.at,
		.branch_count = item->branches.count,
		.branch_index = UINT64_MAX,
		.fields = &field,
		.field_count = item->is_tracepoint && *item->text,
	};
	add_stack(sampler, item, &sample);
	return !event || !sample.thread || sampler->sink.take(sampler->sink.context, &sample);
}

static bool read_samples(void *context, struct sample_sink sink, const struct progress *progress,
			 struct error *error)
{
	struct script_reader *reader = context;
	struct sampler sampler = {.reader = reader, .sink = sink};
	bool is_fine = script_scan(&reader->script, (struct item_sink){deliver, &sampler}, progress, error);
	vector_free(&sampler.frames);
	vector_free(&sampler.chain);
	return is_fine;
}

static bool read_transfers(void *context, struct transfer_sink sink, const struct progress *progress,
			   struct error *error)
{
	struct script_reader *reader = context;
	return script_read_transfers(&reader->script, sink, progress, error);
}

static void free_reader(void *context)
{
	struct script_reader *reader = context;
	names_free(&reader->script.names);
	map_free(&reader->script.programs);
	map_free(&reader->events);
	watermark_free(&reader->watermark);
	free(reader);
}

bool script_read(struct recording_set *set, const struct file *file, struct error *error)
{
	size_t size = (size_t)MIN(file->size, RECOGNITION_SIZE);
	AUTO_FREE char *start = allocate_zeroed(size, 1);
	if (!file_read(file, 0, start, size, error))
		return false;
	struct script_reader *reader = NEW(struct script_reader);
	struct script_indexer indexer = {.reader = reader};
	builder_init(&indexer.builder, set, file->name);
	struct recording *recording = indexer.builder.recording;
	reader->script = (struct script){.file = file, .recording = recording};
	find_grade(cursor_over(start, size, false), &reader->script.grade);

	bool is_fine = script_scan(&reader->script, (struct item_sink){index_item, &indexer},
				   &(struct progress){0}, error);
	builder_finish(&indexer.builder);
	watermark_finish(&reader->watermark);
	add_programs(&indexer, set->programs);
	report(&indexer, set, file->name);
	recording->return_slack = CALL_LENGTH_SLACK;
	recording->source =
		(struct source){reader->watermark.count ? read_samples : NULL,
				indexer.branch_count ? read_transfers : NULL, free_reader, reader};
	map_free(&indexer.commands);
	vector_free(&indexer.paths);
	free(indexer.first_unread_text);
	return is_fine;
}
