#include "output/perfdata_sideband.h"

#include "base/text.h"
#include "output/perfdata_records.h"

#include <sys/mman.h>

enum { MISC_MMAP_HAS_BUILD_ID = 1 << 14, MISC_BUILD_ID_HAS_SIZE = 1 << 15, BUILD_ID_ROOM = 20 };

enum record_kind { FORK, NAME, MAPPING, EXIT };

struct planned_record {
	uint64_t time;
	uint32_t kind, order;
	const struct thread *thread; /* NULL for the kernel */
	union {
		const struct thread_name *name;
		const struct mapping *mapping;
	};
};

struct perfdata_sideband {
	bool has_cpus;
	VECTOR(struct planned_record) records;
	size_t added_count;
	VECTOR(uint64_t) last_samples;	   /* their times, by thread */
	VECTOR(struct program *) programs; /* the first one of each path */
	struct map programs_by_path;
};

static const char *path_of(const struct program *program)
{
	switch (program->kind) {
	case PROGRAM_GENERATED: return "//anon";
	case PROGRAM_VDSO: return "[vdso]";
	default: return program->path;
	}
}

/* perf2bolt wants one even if perf recorded none, as with -z. A file that was loaded has been tested. */
static const struct build_id *build_id_of(struct program *program)
{
	if (program->build_id.size || program->kind != PROGRAM_FILE)
		return &program->build_id;
	program_load(program);
	return program->status >= PROGRAM_NO_SYMBOLS ? &program->file.build_id : &program->build_id;
}

static void plan(struct perfdata_sideband *sideband, const struct recording *recording,
		 struct planned_record record)
{
	if (!recording->trace.has_time) /* its samples have made-up times, and get the last mappings */
		record.time = 0;
	if (record.kind == EXIT) /* perf forgets a thread here, so it comes after all samples */
		record.time = UINT64_MAX;
	record.order = (uint32_t)sideband->records.count;
	vector_push(&sideband->records, record);
}

static void plan_mappings(struct perfdata_sideband *sideband, const struct recording *recording,
			  const struct thread *thread, const struct address_space *last)
{
	VECTOR(const struct address_space *) spaces = {0};
	for (const struct address_space *space = last; space; space = space->previous)
		vector_push(&spaces, space);
	for (size_t i = spaces.count; i--;)
		vector_each (mapping, &spaces.at[i]->mappings) {
			plan(sideband, recording,
			     (struct planned_record){mapping->time, MAPPING, .thread = thread,
						     .mapping = mapping});
			struct map_entry *first =
				map_put(&sideband->programs_by_path, (uintptr_t)mapping->program->path, 0);
			if (!first->pointer)
				vector_push(&sideband->programs, first->pointer = mapping->program);
		}
	vector_free(&spaces);
}

static void plan_thread(struct perfdata_sideband *sideband, const struct thread *thread)
{
	const struct recording *recording = thread->recording;
	if (thread->parent)
		plan(sideband, recording, (struct planned_record){thread->born, FORK, .thread = thread});
	vector_each (name, &thread->names) {
		uint64_t since = name == thread->names.at ? MIN(name->since, thread->born) : name->since;
		plan(sideband, recording,
		     (struct planned_record){since, NAME, .thread = thread, .name = name});
	}
	if (thread == thread->process->first_thread)
		plan_mappings(sideband, recording, thread, thread->process->space);
	if (thread->exited)
		plan(sideband, recording, (struct planned_record){thread->exited, EXIT, .thread = thread});
}

static bool is_ever_selected(const struct selection *selection, const struct thread *thread)
{
	vector_each (name, &thread->names)
		if (selection_has_thread_at(selection, thread, name->since))
			return thread->recording->streams.count;
	return false;
}

/* By thread, to be freed. A process's mappings go with its first thread. */
static bool *find_needed_threads(const struct recording_set *set, const struct selection *selection)
{
	bool *is_needed = allocate_zeroed(set->threads.count, sizeof *is_needed);
	VECTOR(const struct thread *) to_visit = {0};
	vector_each (thread, &set->threads)
		if (is_ever_selected(selection, *thread))
			vector_push(&to_visit, *thread);
	while (to_visit.count) {
		const struct thread *thread = to_visit.at[--to_visit.count];
		if (!thread || is_needed[thread->index])
			continue;
		is_needed[thread->index] = true;
		vector_push(&to_visit, thread->parent);
		vector_push(&to_visit, thread->process->first_thread);
	}
	vector_free(&to_visit);
	return is_needed;
}

static int by_time(const void *left, const void *right)
{
	const struct planned_record *a = left, *b = right;
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

struct perfdata_sideband *perfdata_sideband_new(const struct recording_set *set,
						const struct selection *selection, bool has_cpus)
{
	struct perfdata_sideband *sideband = NEW(struct perfdata_sideband);
	sideband->has_cpus = has_cpus;
	vector_extend_to(&sideband->last_samples, set->threads.count);
	AUTO_FREE bool *is_needed = find_needed_threads(set, selection);
	vector_each (recording, &set->recordings)
		if ((*recording)->streams.count && (*recording)->trace.traces_kernel)
			plan_mappings(sideband, *recording, NULL, (*recording)->kernel);
	vector_each (thread, &set->threads)
		if (is_needed[(*thread)->index])
			plan_thread(sideband, *thread);
	vector_sort(&sideband->records, by_time);
	return sideband;
}

void perfdata_sideband_free(struct perfdata_sideband *sideband)
{
	vector_free(&sideband->records);
	vector_free(&sideband->last_samples);
	vector_free(&sideband->programs);
	map_free(&sideband->programs_by_path);
	free(sideband);
}

static size_t add_task(struct buffer *out, uint32_t type, const struct thread *thread, uint64_t time)
{
	const struct thread *parent = thread->parent ? thread->parent : thread;
	size_t start = perfdata_begin_record(out, type, 0);
	perfdata_add_u32(out, perfdata_pid(thread));
	perfdata_add_u32(out, perfdata_pid(parent));
	perfdata_add_u32(out, perfdata_tid(thread));
	perfdata_add_u32(out, perfdata_tid(parent));
	perfdata_add_u64(out, time);
	return start;
}

static size_t add_name(struct buffer *out, const struct thread *thread, const struct thread_name *name)
{
	size_t start = perfdata_begin_record(out, PERF_RECORD_COMM,
					     name->is_by_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	perfdata_add_ids(out, thread);
	perfdata_add_text(out, name->text);
	return start;
}

static void add_place(struct buffer *out, const struct thread *thread, const struct mapping *mapping,
		      uint64_t offset)
{
	perfdata_add_ids(out, thread);
	perfdata_add_u64(out, mapping->start);
	perfdata_add_u64(out, mapping->end - mapping->start);
	perfdata_add_u64(out, offset);
}

/* The kernel's name ends in a symbol, and its offset is that symbol's address. */
static size_t add_kernel_mapping(struct buffer *out, const struct mapping *mapping)
{
	const struct program *program = mapping->program;
	bool has_anchor = program->kind == PROGRAM_KERNEL && program->system && program->system->anchor;
	AUTO_FREE char *name = format_text("%s%s", program->path, has_anchor ? program->system->anchor : "");
	size_t start = perfdata_begin_record(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
	add_place(out, NULL, mapping, has_anchor ? program->system->anchor_address : mapping->offset);
	perfdata_add_text(out, name);
	return start;
}

static void add_build_id(struct buffer *out, const struct build_id *id)
{
	size_t size = MIN(id->size, BUILD_ID_ROOM);
	buffer_add(out, id->bytes, size);
	vector_extend_to(out, out->count + BUILD_ID_ROOM - size);
}

/* Older readers know only the table of build ids, which goes by path. So a mapping has a build id of its own
 * only if an earlier build had the same path. */
static size_t add_user_mapping(const struct perfdata_sideband *sideband, struct buffer *out,
			       const struct thread *thread, const struct mapping *mapping)
{
	struct program *program = mapping->program;
	bool is_listed = map_get_pointer(&sideband->programs_by_path, (uintptr_t)program->path, 0) == program;
	const struct build_id *id = is_listed ? &(struct build_id){0} : build_id_of(program);
	size_t start = perfdata_begin_record(out, PERF_RECORD_MMAP2,
					     PERF_RECORD_MISC_USER | (id->size ? MISC_MMAP_HAS_BUILD_ID : 0));
	add_place(out, thread, mapping, mapping->offset);
	buffer_add(out, (uint8_t[4]){(uint8_t)MIN(id->size, BUILD_ID_ROOM)}, 4);
	add_build_id(out, id);
	perfdata_add_u32(out, PROT_READ | PROT_EXEC);
	perfdata_add_u32(out, MAP_PRIVATE);
	perfdata_add_text(out, path_of(program));
	return start;
}

static void add_record(const struct perfdata_sideband *sideband, const struct planned_record *record,
		       struct buffer *out)
{
	const struct thread *thread = record->thread;
	uint64_t time = record->time;
	size_t start;
	if (record->kind == EXIT) {
		time = MAX(thread->exited, sideband->last_samples.at[thread->index]);
		start = add_task(out, PERF_RECORD_EXIT, thread, time);
	} else if (record->kind == FORK) {
		start = add_task(out, PERF_RECORD_FORK, thread, time);
	} else if (record->kind == NAME) {
		start = add_name(out, thread, record->name);
	} else {
		start = thread ? add_user_mapping(sideband, out, thread, record->mapping)
			       : add_kernel_mapping(out, record->mapping);
	}
	perfdata_add_ids(out, thread);
	perfdata_add_u64(out, time);
	if (sideband->has_cpus)
		perfdata_add_u64(out, 0);
	perfdata_end_record(out, start);
}

bool perfdata_sideband_add_next(struct perfdata_sideband *sideband, const struct sample *sample,
				struct buffer *out)
{
	if (sample) {
		uint64_t *last = &sideband->last_samples.at[sample->thread->index];
		*last = MAX(*last, sample->time);
	}
	if (sideband->added_count == sideband->records.count ||
	    (sample && sideband->records.at[sideband->added_count].time > sample->time))
		return false;
	add_record(sideband, &sideband->records.at[sideband->added_count++], out);
	return true;
}

void perfdata_sideband_add_build_ids(const struct perfdata_sideband *sideband, uint32_t type,
				     struct buffer *out)
{
	vector_each (program, &sideband->programs) {
		const struct build_id *id = build_id_of(*program);
		bool is_kernel = is_kernel_code((*program)->kind);
		if (!id->size)
			continue;
		size_t start =
			perfdata_begin_record(out, type,
					      MISC_BUILD_ID_HAS_SIZE | (is_kernel ? PERF_RECORD_MISC_KERNEL
										  : PERF_RECORD_MISC_USER));
		perfdata_add_u32(out, perfdata_pid(NULL)); /* the host, and no guest */
		add_build_id(out, id);
		buffer_add(out, (uint8_t[4]){(uint8_t)MIN(id->size, BUILD_ID_ROOM)}, 4);
		perfdata_add_text(out, (*program)->path);
		vector_extend_to(out, out->count + (start - out->count) % 8);
		perfdata_end_record(out, start);
	}
}
