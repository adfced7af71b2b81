#include "input/script/script.h"

#include "input/reader.h"
#include "input/script/checks.h"
#include "input/script/deferred.h"
#include "input/script/layout.h"
#include "input/script/lines.h"
#include "input/script/records.h"
#include "input/script/sched.h"
#include "input/script/transfers.h"
#include "input/watermark.h"
#include "recording/sampled_code.h"

enum { PERF_MAX_STACK = 127 };

struct script_reader {
	struct script script;
	struct watermark watermark;
	struct map events; /* by interned name: the index in the recording set, plus one */
	struct deferred_stacks deferred;
	uint64_t totals_time; /* what stands in for the time of the totals of --off-cpu */
	bool has_mappings;
};

/* Whether only perf would have written the line. */
static bool is_from_perf(const char *line, struct names *names)
{
	struct heading heading = {.rest = line};
	struct script_frame frame;
	struct branch branch;
	if (*line != '\t')
		heading_guess(&heading, line);
	const char *place = heading.rest;
	bool has_place = script_frame_parse(&frame, place, script_frame_end(place), names);
	bool has_time = heading.layout & LAYOUT_TIME;
	bool has_trace_fields = heading.has_padded_ids && heading.event.at &&
				memchr(heading.event.at, ':', word_length(heading.event)) &&
				strchr(place, '=');
	return (has_time && heading.layout & LAYOUT_IDS && heading.event.at) || has_trace_fields ||
	       (has_time && is_branch_text(skip_blanks(place))) || (heading.layout && strstr(line, " => ")) ||
	       script_next_branch(line, &branch) ||
	       (has_place && (frame.path || (*place <= ' ' && is_padded_address(word_at(place), place)))) ||
	       (script_frame_parse(&frame, line, script_frame_end(line), names) && frame.path);
}

/* Our flame graphs, diffs and lists of calls have lines of numbers and names, which can pass for samples. */
static bool is_own_output(struct cursor start)
{
	static const char diff_heading[] = "  self of\n";
	static const char *const openings[] = {"<?xml ", "# time   ", "# Samples show no calls"};
	for (size_t i = 0; i < COUNT_OF(openings); i++)
		if (cursor_left(&start) >= strlen(openings[i]) &&
		    memcmp(start.at, openings[i], strlen(openings[i])) == 0)
			return true;
	return memmem(start.at, cursor_left(&start), diff_heading, strlen(diff_heading));
}

bool is_script(struct cursor start)
{
	if (is_own_output(start))
		return false;
	AUTO_BUFFER struct buffer text = {0};
	struct names names = {0};
	buffer_add(&text, start.at, cursor_left(&start));
	char line_end = line_end_in(text.at, text.count);
	buffer_add_byte(&text, line_end);
	bool is_perfs = false;
	unsigned header_rules = 0; /* one comes before the lines of --header, and one after */
	for (char *at = text.at, *end;
	     !is_perfs && (end = memchr(at, line_end, (size_t)(text.at + text.count - at))); at = end + 1) {
		if (memchr(at, '\0', (size_t)(end - at)))
			break;
		const char *line = line_trim(at, end);
		const char *word = skip_blanks(line);
		bool is_sanitizer_frame = word[0] == '#' && is_digit(word[1]);
		header_rules += strcmp(line, "# ========") == 0;
		is_perfs = *line != '#' && !is_sanitizer_frame && is_from_perf(line, &names);
	}
	names_free(&names);
	return is_perfs || (header_rules == 1 && cursor_left(&start) == RECOGNITION_SIZE);
}

struct script_indexer {
	struct script_reader *reader;
	struct builder builder;
	struct sampled_code sampled_code;
	struct map commands;	    /* by tid */
	VECTOR(const char *) paths; /* in the order they came */
	struct script_checks checks;
	bool has_branch_stacks;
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
	if (origin.time && !item->is_untimed &&
	    (!recording->first_time || origin.time < recording->first_time))
		recording->first_time = origin.time;
	if (!item->is_untimed)
		recording->last_time = MAX(recording->last_time, origin.time);
	if (!item->command || !origin.tid)
		return;
	struct map_entry *known = map_put(&indexer->commands, (uint32_t)origin.tid, 0);
	if (known->pointer != item->command)
		builder_name(&indexer->builder, origin, item->command, false);
	known->pointer = (void *)item->command;
}

static uint64_t time_of_sample(const struct script_reader *reader, enum sched_event event,
			       const struct item *item)
{
	return script_sched_is_total(event, item) ? reader->totals_time
						  : sched_sample_time(event, item->origin.time, item->period);
}

static void remember_scheduling(struct script_indexer *indexer, const struct sampled_event *event,
				const struct item *item)
{
	struct builder *builder = &indexer->builder;
	const uint64_t *counts = builder->sched_log.counts;
	bool needs_signs_of_life =
		counts[SCHED_SWITCH] || counts[SCHED_SAMPLED_OUT] || counts[SCHED_IN] || counts[SCHED_OUT];
	if (item->is_untimed)
		return;
	if (script_sched_is_total(event->sched_event, item)) {
		indexer->reader->totals_time = MAX(builder->last_time, 1);
		builder->recording->schedule.has_totals = true;
		return;
	}
	builder->last_time = MAX(builder->last_time, item->origin.time);
	if (event->sched_event || needs_signs_of_life)
		script_sched_add_sample(builder, event, item);
}

static void remember_sample(struct script_indexer *indexer, const struct item *item)
{
	struct recording_set *set = indexer->builder.recording->set;
	struct map_entry *known = map_put(&indexer->reader->events, (uintptr_t)item->event, 0);
	if (!known->value) {
		const char *name = item->event ? item->event : "samples";
		bool is_clock = starts_with(name, "cpu-clock") || starts_with(name, "task-clock") ||
				sched_event_named(name) == SCHED_EVENT_OFF_CPU;
		known->value =
			1 + recording_set_add_event(
				    set, (struct sampled_event){.name = name,
								.counts_time = is_clock && item->has_period,
								.is_tracepoint = item->is_tracepoint,
								.sched_event = sched_event_named(name)});
	}
	struct sampled_event *event = &set->sampled_events.at[known->value - 1];
	event->sample_count++;
	indexer->has_branch_stacks |= item->branches.count > 0;
	event->is_tracepoint &= item->is_tracepoint;
	remember_scheduling(indexer, event, item);
	struct item placed = *item;
	placed.origin.time = time_of_sample(indexer->reader, event->sched_event, item);
	watermark_add(&indexer->reader->watermark, placed.origin.time);
	remember_thread(indexer, &placed);
	bool is_bare_address = item->frames.count == 1 && !item->frames.at[0].symbol;
	if (is_bare_address && sampled_code_wants_next(&indexer->sampled_code))
		sampled_code_add(&indexer->sampled_code,
				 (struct sampled_address){item->origin, SAMPLED_INSTRUCTION,
							  item->frames.at[0].address});
}

static void remember_branch(struct script_indexer *indexer, const struct item *item)
{
	struct script_branch branch;
	bool is_readable = script_branch_parse(&branch, item->text, &indexer->reader->script.names);
	script_checks_add(&indexer->checks, item, is_readable ? &branch : NULL);
	if (!is_readable)
		return;
	remember_thread(indexer, item);
	remember_path(indexer, branch.from.path);
	remember_path(indexer, branch.to.path);
}

static bool index_item(void *context, const struct item *item)
{
	struct script_indexer *indexer = context;
	switch (item->kind) {
	case ITEM_BRANCH: remember_branch(indexer, item); return true;
	case ITEM_SAMPLE: remember_sample(indexer, item); break;
	case ITEM_DEFERRED_STACK: deferred_stacks_add(&indexer->reader->deferred, item); break;
	case ITEM_TRACE_EVENT: remember_thread(indexer, item); break;
	case ITEM_RECORD:
		indexer->checks.lost_samples += script_record_read(&indexer->builder, item);
		indexer->reader->has_mappings = indexer->builder.mapped_files.count;
		break;
	default: break;
	}
	vector_each (frame, &item->frames)
		remember_path(indexer, frame->path);
	script_checks_add(&indexer->checks, item, NULL);
	return true;
}

/* A frame gives only the path of its program, so the build id is that of a mapping with that path. */
static struct build_id mapped_build_id(const struct programs *programs, const char *path)
{
	vector_each (program, &programs->all)
		if (strcmp((*program)->path, path) == 0)
			return (*program)->build_id;
	return (struct build_id){0};
}

/* perf has done the naming, so the program of a named frame is not looked for, and a rebuild does no harm.
 * Only branch stacks need its code. */
static void add_programs(struct script_indexer *indexer, struct programs *programs)
{
	vector_each (path, &indexer->paths) {
		size_t known = programs->all.count;
		enum program_kind kind = starts_with(*path, "[kernel") ? PROGRAM_KERNEL : PROGRAM_FILE;
		struct build_id id =
			indexer->has_branch_stacks ? mapped_build_id(programs, *path) : (struct build_id){0};
		struct program *program = programs_add(programs, kind, *path, &id);
		if (programs->all.count > known) {
			program->status = PROGRAM_FOUND;
			program->is_loaded = true;
		}
		program_load(program);
		map_put(&indexer->reader->script.programs, (uintptr_t)*path, 0)->pointer = program;
	}
}

struct sampler {
	const struct script_reader *reader;
	struct sample_sink sink;
	uint64_t done;
	VECTOR(struct named_frame) frames;
	VECTOR(uint64_t) chain;
};

static void add_frame(struct sampler *sampler, const struct script_frame *frame)
{
	vector_push(&sampler->chain, frame->address);
	vector_push(&sampler->frames,
		    (struct named_frame){frame->address, frame->symbol,
					 script_program(&sampler->reader->script, frame->path),
					 frame->is_inlined});
}

static void add_frames(struct sampler *sampler, const struct item *item)
{
	sampler->frames.count = sampler->chain.count = 0;
	vector_each (frame, &item->frames) {
		const struct deferred_stack *deferred =
			deferred_stacks_find(&sampler->reader->deferred, frame);
		for (size_t i = 0; deferred && i < deferred->count; i++)
			add_frame(sampler, &deferred->frames[i]);
		if (!deferred && !frame->is_cookie)
			add_frame(sampler, frame);
	}
}

/* Passes on perf's names. If it printed none but the text has mappings, passes on the addresses instead, to
 * be looked up in the programs. */
static void add_stack(struct sampler *sampler, struct sample *sample)
{
	bool has_names = !sampler->reader->has_mappings;
	vector_each (frame, &sampler->frames)
		has_names |= frame->symbol != NULL;
	/* perf prints "(inlined)" in place of the program, which is that of the frame's caller. */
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
	add_frames(sampler, item);
	uint64_t address = sampler->chain.count ? *sampler->chain.at : 0;
	struct sample_field field = {.name = "fields", .text = item->text};
	enum sched_event sched_event =
		event ? reader->script.recording->set->sampled_events.at[event - 1].sched_event
		      : SCHED_EVENT_NONE;
	struct sample sample = {
		.time = time_of_sample(reader, sched_event, item),
		.is_total = script_sched_is_total(sched_event, item),
		.is_untimed = item->is_untimed,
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
	add_stack(sampler, &sample);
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
	deferred_stacks_free(&reader->deferred);
	watermark_free(&reader->watermark);
	free(reader);
}

bool script_read(struct recording_set *set, const struct file *file, struct error *error)
{
	unsigned layout;
	if (!script_find_layout(file, &layout, error))
		return false;
	struct script_reader *reader = NEW(struct script_reader);
	struct script_indexer indexer = {.reader = reader};
	builder_init(&indexer.builder, set, file->name);
	indexer.builder.lacks_exits = true;
	struct recording *recording = indexer.builder.recording;
	reader->script = (struct script){.file = file, .recording = recording, .layout = layout};

	bool is_fine = script_scan(&reader->script, (struct item_sink){index_item, &indexer},
				   &(struct progress){0}, error);
	builder_finish(&indexer.builder);
	sampled_code_finish(&indexer.sampled_code, recording);
	watermark_finish(&reader->watermark);
	add_programs(&indexer, set->programs);
	recording->return_slack = CALL_LENGTH_SLACK;
	recording->source =
		(struct source){reader->watermark.count ? read_samples : NULL,
				indexer.checks.branches ? read_transfers : NULL, free_reader, reader};
	map_free(&indexer.commands);
	vector_free(&indexer.paths);
	return script_checks_finish(&indexer.checks, &reader->script, error) && is_fine;
}
