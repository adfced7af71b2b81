#include "input/memprof/memprof.h"

#include "base/progress.h"
#include "base/text.h"
#include "input/memprof/profile.h"
#include "input/memprof/programs.h"
#include "recording/builder.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum { OLDEST_VERSION = 3, NEWEST_VERSION = 5 };

static const uint64_t largest_profile = (uint64_t)4 << 30;

static const struct {
	const char *name;
	enum allocation_field field;
} amounts[] = {{"bytes", TOTAL_SIZE}, {"allocations", ALLOC_COUNT}, {"accesses", TOTAL_ACCESS_COUNT}};

struct memprof {
	const struct recording *recording;
	struct allocations allocations;
	uint32_t events[COUNT_OF(amounts)];
};

struct reading {
	const struct file *file;
	struct memprof *result;
	struct builder builder;
	struct origin origin; /* a profile has no ids, so each gets a process of its number */
	uint64_t first_damage;
	bool is_damaged;
};

/* With log_path=stdout, what the program printed may come first. */
bool memprof_recognize(struct cursor first_bytes)
{
	size_t text_size = strnlen((const char *)first_bytes.at, cursor_left(&first_bytes));
	return memmem(first_bytes.at, text_size, MEMPROF_MAGIC, MEMPROF_MAGIC_SIZE);
}

static void free_memprof(void *reader)
{
	struct memprof *memprof = reader;
	allocations_free(&memprof->allocations);
	free(memprof);
}

static bool deliver(const struct memprof *memprof, const struct allocation_context *context,
		    struct sample_sink sink)
{
	/* A chain has return addresses after the first, where the profile has the byte before them. */
	uint64_t chain[MEMPROF_DEEPEST_STACK + 1] = {PERF_CONTEXT_USER, 1};
	for (size_t i = 0; i < context->frame_count; i++)
		chain[i + 1] = MIN(context->frames[i].address_in_run + (i > 0), FIRST_CONTEXT_MARKER - 1);
	struct sample sample = {
		.thread = recording_thread(memprof->recording, context->tid, NO_CPU, 0),
		.cpu = NO_CPU,
		.address = chain[1],
		.chain = chain,
		.chain_count = MAX(context->frame_count, 1) + 1,
		.chain_limit = context->is_cut ? (uint32_t)context->frame_count : 0,
		.branch_index = UINT64_MAX,
	};
	for (size_t i = 0; i < COUNT_OF(amounts); i++) {
		sample.event = memprof->events[i];
		sample.period = context->fields[amounts[i].field];
		sample.is_group_member = i > 0;
		if (sample.period && !sink.take(sink.context, &sample))
			return false;
	}
	return true;
}

static bool read_samples(void *reader, struct sample_sink sink, const struct progress *progress UNUSED,
			 struct error *error UNUSED)
{
	const struct memprof *memprof = reader;
	vector_each (context, &memprof->allocations.contexts) {
		sink.settle(sink.context, 0);
		if (!deliver(memprof, context, sink))
			break;
	}
	return true;
}

static uint64_t offset_of_address(struct program *program, uint64_t address)
{
	program_load(program);
	vector_each (segment, &program->segments)
		if (address - segment->address < segment->size)
			return segment->offset + (address - segment->address);
	return address;
}

/* Only the programs that a stack runs through are looked for. */
static struct program *program_of(struct reading *reading, struct memprof_segment *segment)
{
	if (segment->program)
		return segment->program;
	struct recording_set *set = reading->builder.recording->set;
	segment->program = segment->is_main
				   ? memprof_main_program(set, reading->file->name, &segment->build_id)
				   : memprof_library(set, reading->file->name, &segment->build_id);
	builder_map(&reading->builder, reading->origin,
		    &(struct mapped_file){
			    .start = segment->start,
			    .size = segment->end - segment->start,
			    .offset = offset_of_address(segment->program, segment->start - segment->base),
			    .kind = PROGRAM_FILE,
			    .path = segment->program->path,
			    .build_id = segment->build_id});
	return segment->program;
}

static bool is_in_runtime(const struct allocation_frame *frame)
{
	static const char *const prefixes[] = {"__interceptor_",   "___interceptor_",
					       "__memprof_",	   "_ZN9__memprof",
					       "_ZN11__sanitizer", "_ZL20memprof_thread_start"};
	if (!frame->program)
		return false;
	const struct functions *functions = &frame->program->programs->functions;
	const char *symbol =
		function_get(functions, program_function(frame->program, frame->address))->symbol;
	for (size_t i = 0; symbol && i < COUNT_OF(prefixes); i++)
		if (starts_with(symbol, prefixes[i]))
			return true;
	return false;
}

static size_t read_frames(struct reading *reading, struct memprof_profile *profile, struct cursor stack,
			  struct allocation_frame *frames)
{
	size_t count = 0;
	cursor_u64(&stack); /* always the runtime's malloc() or its like */
	while (cursor_left(&stack)) {
		uint64_t address = cursor_u64(&stack);
		struct memprof_segment *segment = memprof_segment_at(profile, address);
		frames[count] =
			(struct allocation_frame){segment ? program_of(reading, segment) : NULL,
						  segment ? address - segment->base : address, address};
		count += !is_in_runtime(&frames[count]);
	}
	return count;
}

static void add_profile(struct reading *reading, struct memprof_profile *profile)
{
	reading->origin.tid = ++reading->origin.pid;
	builder_thread_seen(&reading->builder, reading->origin);
	vector_each (segment, &profile->segments)
		if (segment->is_main)
			builder_name(&reading->builder, reading->origin, program_of(reading, segment)->name,
				     false);

	enum { USUAL_CONTEXT_SIZE = 30 };
	struct allocation_frame frames[MEMPROF_DEEPEST_STACK];
	struct allocation_context context = {.tid = reading->origin.tid, .frames = frames};
	for (struct cursor stack; memprof_profile_next(profile, &context, &stack);) {
		context.is_cut = cursor_left(&stack) == USUAL_CONTEXT_SIZE * sizeof(uint64_t);
		context.frame_count = read_frames(reading, profile, stack, frames);
		allocations_add(&reading->result->allocations, &context);
	}
	vector_free(&context.histogram);
}

static void remember_damage(struct reading *reading, uint64_t offset)
{
	if (!reading->is_damaged)
		reading->first_damage = offset;
	reading->is_damaged = true;
}

/* The offset of the next magic from `offset` on, or `end`. */
static uint64_t find_magic(const struct file *file, uint64_t offset, uint64_t end, struct error *error)
{
	char block[4096];
	for (; offset + MEMPROF_MAGIC_SIZE <= end; offset += sizeof block - (MEMPROF_MAGIC_SIZE - 1)) {
		size_t size = MIN(sizeof block, end - offset);
		if (!file_read(file, offset, block, size, error))
			break;
		const char *magic = memmem(block, size, MEMPROF_MAGIC, MEMPROF_MAGIC_SIZE);
		if (magic)
			return offset + (uint64_t)(magic - block);
	}
	return end;
}

/* It lies between `offset` and `end`, where the next one starts, whatever its header says. */
static bool read_profile(struct reading *reading, uint64_t offset, uint64_t end, struct error *error)
{
	const struct file *file = reading->file;
	uint8_t start[MEMPROF_HEADER_SIZE];
	size_t start_size = MIN(sizeof start, end - offset);
	struct memprof_header header = {0};
	if (!file_read(file, offset, start, start_size, error))
		return false;
	bool is_sound = memprof_header_parse(&header, start, start_size);
	bool is_known = header.version >= OLDEST_VERSION && header.version <= NEWEST_VERSION;
	if (!is_known && (is_sound || (header.version && !reading->origin.pid)))
		return fail(error,
			    "%s: a MemProf raw profile of version %" PRIu64
			    ", and only %d to %d can be read; "
			    "build the program with a clang from 18 to 22",
			    file->name, header.version, OLDEST_VERSION, NEWEST_VERSION);
	if (!is_sound) {
		remember_damage(reading, offset);
		return true;
	}
	size_t size = MIN(header.size, end - offset);
	if (size > largest_profile)
		return fail(error,
			    "%s: the profile at offset %" PRIu64 " is over the limit of 4 GiB; record "
			    "without -memprof-histogram",
			    file->name, offset);
	AUTO_FREE void *bytes = reallocate(NULL, size, 1);
	if (!file_read(file, offset, bytes, size, error))
		return false;
	struct memprof_profile profile;
	memprof_profile_init(&profile, &header, bytes, size);
	add_profile(reading, &profile);
	if (header.size != end - offset || profile.is_incomplete)
		remember_damage(reading, header.size != end - offset ? offset + size : offset);
	memprof_profile_deinit(&profile);
	return true;
}

static bool read_profiles(struct reading *reading, struct error *error)
{
	const struct file *file = reading->file;
	for (uint64_t offset = 0, end; offset < file->size; offset = end) {
		end = find_magic(file, offset + 1, file->size, error);
		if (error_is_set(error) || !read_profile(reading, offset, end, error))
			return false;
	}
	return true;
}

static void add_events(struct memprof *memprof, struct recording_set *set)
{
	for (size_t i = 0; i < COUNT_OF(amounts); i++) {
		struct sampled_event event = {.name = names_intern_text(&set->names, amounts[i].name)};
		vector_each (context, &memprof->allocations.contexts)
			event.sample_count += context->fields[amounts[i].field] > 0;
		if (event.sample_count)
			memprof->events[i] = recording_set_add_event(set, event);
	}
}

bool memprof_read(struct recording_set *set, const struct file *file, struct error *error)
{
	struct memprof *memprof = NEW(struct memprof);
	struct reading reading = {file, memprof, .origin.cpu = NO_CPU};
	builder_init(&reading.builder, set, file->name);
	struct recording *recording = reading.builder.recording;
	memprof->recording = recording;
	recording->allocations = &memprof->allocations;
	recording->source =
		(struct source){.read_samples = read_samples, .free = free_memprof, .reader = memprof};

	bool is_read = read_profiles(&reading, error);
	builder_finish(&reading.builder);
	if (reading.is_damaged)
		warnings_add(set->warnings, "damaged_input",
			     "%s: cut or damaged at offset %" PRIu64
			     ", or mixed with the program's own output; the rest was "
			     "read, and allocations that lost their stack are [unknown]",
			     file->name, reading.first_damage);
	add_events(memprof, set);
	return is_read;
}
