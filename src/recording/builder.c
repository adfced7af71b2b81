#include "recording/builder.h"

#include "recording/final_state.h"
#include "recording/live_state.h"
#include "recording/scheduler.h"
#include "recording/sideband_log.h"

void builder_init(struct builder *builder, struct recording_set *set, const char *name)
{
	*builder = (struct builder){.recording = NEW(struct recording)};
	builder->recording->set = set;
	builder->recording->name = copy_text(name);
	vector_push(&set->recordings, builder->recording);
}

static struct origin note_origin(struct builder *builder, struct origin origin)
{
	if (origin.cpu < 0 || origin.cpu >= CPU_LIMIT)
		origin.cpu = NO_CPU;
	if (origin.time == TIME_AT_END)
		builder->has_final_state = true;
	else
		builder->last_time = MAX(builder->last_time, origin.time);
	struct interval *times = &builder->recording->sideband_times;
	if (origin.time && origin.time != UINT64_MAX)
		*times = (struct interval){times->start ? MIN(times->start, origin.time) : origin.time,
					   MAX(times->end, origin.time)};
	return origin;
}

static struct sideband_change *add_change(struct builder *builder, enum change_kind kind,
					  struct origin origin)
{
	struct sideband_change *change = sideband_log_add(&builder->changes, kind);
	change->origin = note_origin(builder, origin);
	change->number = (uint32_t)builder->changes.places.count - 1;
	return change;
}

static const char *intern(struct builder *builder, const char *text)
{
	return names_intern_text(&builder->recording->set->names, text);
}

void builder_thread_seen(struct builder *builder, struct origin origin)
{
	uint32_t qualifier = (uint32_t)(origin.tid ? origin.pid : origin.cpu);
	struct map_entry *seen = map_put(&builder->seen_threads, (uint32_t)origin.tid, qualifier);
	if (!seen->value++)
		add_change(builder, SEEN, origin);
}

void builder_thread_listed(struct builder *builder, struct origin origin)
{
	add_change(builder, LISTED, origin);
}

void builder_name(struct builder *builder, struct origin origin, const char *name, bool by_exec)
{
	add_change(builder, by_exec ? EXEC : NAME, origin)->name = intern(builder, name);
}

void builder_rename(struct builder *builder, struct origin origin, const char *name)
{
	add_change(builder, RENAME, origin)->name = intern(builder, name);
}

void builder_fork(struct builder *builder, struct origin child, int32_t parent_pid, int32_t parent_tid)
{
	struct sideband_change *change = add_change(builder, FORK, child);
	change->parent.pid = parent_pid;
	change->parent.tid = parent_tid;
}

void builder_exit(struct builder *builder, struct origin origin)
{
	builder->lacks_exits = false;
	add_change(builder, EXIT, origin);
}

static uint64_t hash_identity(const struct mapped_file *file)
{
	const struct inode_id *inode = &file->inode;
	uint64_t hash = hash_pair(hash_pair(inode->number, inode->generation),
				  (uint64_t)inode->major << 32 | inode->minor);
	for (size_t i = 0; i < file->build_id.size; i++)
		hash = hash_pair(hash + 1, file->build_id.bytes[i]);
	return hash_pair(hash,
			 (uint64_t)file->kind << 2 | (uint64_t)file->is_shared << 1 | file->is_one_function);
}

void builder_map(struct builder *builder, struct origin origin, const struct mapped_file *file)
{
	const char *path = intern(builder, file->path);
	struct map_entry *known = map_put(&builder->mapped_files, (uintptr_t)path, hash_identity(file));
	if (!known->pointer) {
		struct mapped_file *kept = known->pointer = arena_allocate(&builder->arena, sizeof *kept);
		*kept = *file;
		kept->path = path;
	}
	struct sideband_change *change = add_change(builder, MAP, origin);
	change->mapping =
		(__typeof__(change->mapping)){file->start, file->size, file->offset, known->pointer};
}

void builder_build_id(struct builder *builder, const char *path, struct build_id id)
{
	struct build_id *kept = arena_allocate(&builder->arena, sizeof id);
	*kept = id;
	map_put(&builder->build_ids_by_path, (uintptr_t)intern(builder, path), 0)->pointer = kept;
}

void builder_schedule(struct builder *builder, struct sched_record record)
{
	if (record.origin.time == TIME_AT_END)
		record.origin.time = 0;
	record.origin = note_origin(builder, record.origin);
	record.changes_before = builder->changes.places.count;
	sched_log_add(&builder->sched_log, record);
	if (unlikely(builder->state) && !builder->has_taken_state)
		live_state_add_switch(builder->state, record);
}

void builder_trace_start(struct builder *builder, struct origin origin)
{
	add_change(builder, TRACE_START, origin);
}

void builder_ring_record(struct builder *builder, uint64_t time)
{
	if (!builder->ring_starts.count || time > vector_last(&builder->ring_starts))
		vector_push(&builder->ring_starts, time);
	vector_last(&builder->ring_starts) = time;
}

void builder_end_file(struct builder *builder, uint64_t start, uint64_t end)
{
	builder->last_time = MAX(builder->last_time, end);
	if (builder->has_final_state)
		final_state_date(builder, start);
	builder->has_final_state = false;
	builder->first_change_of_file = builder->changes.places.count;
	builder->ring_starts.count = 0;
}

void builder_take_state(struct builder *builder)
{
	builder->has_taken_state = true;
	builder->state_changes = builder->changes.places.count;
	builder->state->time = builder->last_time;
	live_state_set_anchor(builder->state, &builder->recording->machine.system);
}

/* A 32-bit process on a 64-bit kernel has a vDSO of its own, mapped under the same name. A low address is no
 * proof, since perf inject --aslr moves everything down, so the process's other files are asked. */
static bool is_compat_vdso(struct history *history, struct origin origin, const struct mapped_file *vdso)
{
	enum { MOST_ASKED = 4 };
	if (vdso->start > UINT32_MAX || !arch_get(history->recording->machine.architecture)->compat)
		return false;
	const struct address_space *space = history_thread(history, origin)->process->space;
	for (size_t i = 0; i < MIN(space->mappings.count, MOST_ASKED); i++) {
		struct program *program = space->mappings.at[i].program;
		if (program->kind == PROGRAM_FILE && program_peek(program)->elf_class)
			return program_peek(program)->elf_class == ELFCLASS32;
	}
	return true;
}

struct player {
	struct builder *builder;
	struct history history;
	struct scheduler scheduler;
};

static struct mapped_file file_of(struct player *player, const struct sideband_change *change)
{
	struct mapped_file file = *change->mapping.file;
	file.start = change->mapping.start;
	file.size = change->mapping.size;
	file.offset = change->mapping.offset;
	if (file.kind == PROGRAM_VDSO && is_compat_vdso(&player->history, change->origin, &file))
		file.path = intern(player->builder, "[vdso32]");
	const struct build_id *listed =
		map_get_pointer(&player->builder->build_ids_by_path, (uintptr_t)file.path, 0);
	if (!file.build_id.size && listed)
		file.build_id = *listed;
	return file;
}

/* Plays the scheduling that comes before `change`, or all that is left if that is NULL. */
static void play_sched_log(struct player *player, const struct sideband_change *change)
{
	struct sched_log *log = &player->builder->sched_log;
	for (const struct sched_record *record; (record = sched_log_peek(log)); sched_log_pop(log)) {
		uint64_t time = record->origin.time;
		if (change && (time > change->origin.time ||
			       (time == change->origin.time && record->changes_before > change->number)))
			return;
		scheduler_take(&player->scheduler, record);
	}
}

static void play(void *context, const struct sideband_change *change)
{
	struct player *player = context;
	struct history *history = &player->history;
	struct scheduler *scheduler = &player->scheduler;
	play_sched_log(player, change);
	struct origin origin = change->origin;
	struct mapped_file file = change->kind == MAP ? file_of(player, change) : (struct mapped_file){0};
	if (change->number < player->builder->state_changes)
		live_state_add_change(player->builder->state, change, &file);
	switch (change->kind) {
	case SEEN: scheduler_take_first_sample(scheduler, origin); break;
	case LISTED: history_thread(history, origin); break;
	case NAME: history_name(history, origin, change->name); break;
	case RENAME: history_rename(history, origin, change->name); break;
	case EXEC: history_exec(history, origin, change->name); break;
	case FORK: history_fork(history, origin, change->parent.pid, change->parent.tid); break;
	case EXIT: history_thread(history, origin)->exited = origin.time; break;
	case MAP: history_map(history, origin, &file); break;
	case TRACE_START: scheduler_take_trace_start(scheduler, origin); break;
	}
}

void builder_finish(struct builder *builder)
{
	struct player player = {builder};
	struct interval *span = &builder->recording->schedule.span;
	span->start = MAX(span->start, builder->recording->sideband_times.start);
	span->end = span->end ? span->end : builder->last_time;
	history_init(&player.history, builder->recording);
	scheduler_init(&player.scheduler, &player.history, &builder->sched_log);
	player.scheduler.lacks_exits = builder->lacks_exits;
	sched_log_finish(&builder->sched_log);
	sideband_log_drain(&builder->changes, play, &player);
	play_sched_log(&player, NULL);
	scheduler_finish(&player.scheduler);
	history_finish(&player.history);
	sched_log_free(&builder->sched_log);

	map_free(&builder->mapped_files);
	vector_free(&builder->ring_starts);
	map_free(&builder->build_ids_by_path);
	map_free(&builder->seen_threads);
	arena_free(&builder->arena);
}
