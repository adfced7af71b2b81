/* The builder expects Linux's model, where a process has a main thread whose id is the pid. FreeBSD has no
 * such thread, and its forks, execs and mappings name only a process. So each process gets a made-up main
 * thread for those records, and each real thread is created from that one when it is first seen. */
#include "input/pmclog/history.h"

#include "base/text.h"
#include "input/pmclog/mappings.h"

/* A record, or the first of a thread's samples. */
struct pmclog_entry {
	struct pmclog_record record;
	size_t order;
	uint64_t last_sample;
	uint64_t space; /* see mappings.h */
};

struct known_process {
	int32_t pid;
	const char *program;
	int32_t exec_thread; /* The log does not say which thread calls exec. It is taken to be the one
				sampled last. */
	uint64_t exec_thread_until;
};

struct known_thread {
	const struct known_process *process;
	const char *program; /* that it was running when it was named */
	bool has_exited;
};

struct pmclog_replay {
	struct builder *builder;
	struct pmclog_mappings mappings;
	struct map processes, threads;
	struct arena arena;
};

static void add_entry(struct pmclog_history *history, const struct pmclog_record *record)
{
	vector_push(&history->entries, (struct pmclog_entry){*record, history->entries.count});
	vector_last(&history->entries).record.text =
		names_intern_text(&history->builder->recording->set->names, record->text);
}

static void add_sample(struct pmclog_history *history, const struct pmclog_record *sample)
{
	uint64_t ids = (uint64_t)(uint32_t)sample->pid << 32 | (uint32_t)sample->tid;
	struct map_entry *entry = map_put(&history->first_samples, ids,
					  map_get(&history->forks_by_pid, (uint32_t)sample->pid, 0));
	if (!entry->value) {
		add_entry(history, sample);
		entry->value = history->entries.count;
	}
	struct pmclog_entry *first = &history->entries.at[entry->value - 1];
	first->record.time = MIN(first->record.time, sample->time);
	first->last_sample = MAX(first->last_sample, sample->time);
}

void pmclog_history_add(struct pmclog_history *history, const struct pmclog_record *record)
{
	bool has_owner = record->pid >= 0 || (record->kind == PMCLOG_MAP && record->pid == PMCLOG_KERNEL_PID);
	if (record->kind == PMCLOG_FORK)
		map_put(&history->forks_by_pid, (uint32_t)record->pid, 0)->value++;
	if (record->kind == PMCLOG_SAMPLE)
		add_sample(history, record);
	else if (record->kind >= PMCLOG_MAP && has_owner)
		add_entry(history, record);
}

static void number_spaces(struct pmclog_history *history, struct pmclog_mappings *mappings)
{
	struct map spaces_by_pid = {0};
	uint64_t count = 0;
	vector_each (entry, &history->entries) {
		const struct pmclog_record *record = &entry->record;
		int32_t from = record->kind == PMCLOG_FORK ? record->parent_pid : record->pid;
		entry->space = record->kind == PMCLOG_EXEC ? 0 : map_get(&spaces_by_pid, (uint32_t)from, 0);
		if (!entry->space)
			entry->space = ++count;
		map_put(&spaces_by_pid, (uint32_t)record->pid, 0)->value = entry->space;
		if (record->kind == PMCLOG_MAP || record->kind == PMCLOG_EXEC)
			pmclog_mappings_note_start(mappings, record, entry->space);
	}
	map_free(&spaces_by_pid);
}

static struct origin of_process(struct origin origin)
{
	origin.tid = origin.pid;
	return origin;
}

static struct known_process *find_process(struct pmclog_replay *replay, struct origin origin, bool is_new)
{
	struct map_entry *entry = map_put(&replay->processes, (uint32_t)origin.pid, 0);
	if (entry->pointer && !is_new)
		return entry->pointer;
	struct known_process *process = entry->pointer = arena_allocate(&replay->arena, sizeof *process);
	process->pid = origin.pid;
	if (origin.pid == 0)
		builder_name(replay->builder, of_process(origin), "kernel", false);
	else
		builder_thread_seen(replay->builder, of_process(origin));
	return process;
}

static struct known_thread *find_thread(struct pmclog_replay *replay, struct origin origin, bool is_announced)
{
	const struct known_process *process = find_process(replay, origin, false);
	struct map_entry *entry = map_put(&replay->threads, (uint32_t)origin.tid, 0);
	struct known_thread *thread = entry->pointer;
	if (thread && thread->process == process && !(is_announced && thread->has_exited))
		return thread;
	thread = entry->pointer = arena_allocate(&replay->arena, sizeof *thread);
	*thread = (struct known_thread){process, process->program};
	if (origin.tid != origin.pid)
		builder_fork(replay->builder, origin, origin.pid, origin.pid);
	return thread;
}

static void play_first_sample(struct pmclog_replay *replay, struct origin origin, uint64_t last_sample)
{
	struct known_process *process = find_process(replay, origin, false);
	if (origin.tid == origin.pid)
		return;
	struct known_thread *thread = find_thread(replay, origin, false);
	if (thread->program != process->program)
		builder_name(replay->builder, origin, process->program, false);
	thread->program = process->program;
	if (last_sample >= process->exec_thread_until) {
		process->exec_thread = origin.tid;
		process->exec_thread_until = last_sample;
	}
}

static void play_exec(struct pmclog_replay *replay, struct origin origin, const char *path)
{
	struct known_process *process = find_process(replay, origin, false);
	process->program = base_name(path);
	builder_name(replay->builder, origin, process->program, true);
	origin.tid = process->exec_thread;
	if (process->exec_thread && process->exec_thread_until >= origin.time)
		builder_name(replay->builder, origin, process->program, true);
}

static void play_thread_exit(struct pmclog_replay *replay, struct origin origin)
{
	struct known_thread *thread = map_get_pointer(&replay->threads, (uint32_t)origin.tid, 0);
	if (!thread)
		return;
	thread->has_exited = true;
	origin.pid = thread->process->pid;
	builder_exit(replay->builder, origin);
}

static void play(struct pmclog_replay *replay, const struct pmclog_entry *entry)
{
	const struct pmclog_record *record = &entry->record;
	struct builder *builder = replay->builder;
	struct origin origin = pmclog_origin(record);
	int32_t parent = MAX(record->parent_pid, 0);
	switch (record->kind) {
	case PMCLOG_SAMPLE: play_first_sample(replay, origin, entry->last_sample); break;
	case PMCLOG_EXEC: play_exec(replay, origin, record->text); break;
	case PMCLOG_EXIT: builder_exit(builder, origin); break;
	case PMCLOG_THREAD_EXIT: play_thread_exit(replay, origin); break;
	case PMCLOG_THREAD: find_thread(replay, origin, true); break;
	case PMCLOG_FORK:
		builder_fork(builder, origin, parent, parent);
		find_process(replay, origin, true);
		break;
	default: break;
	}
	if ((record->kind == PMCLOG_THREAD || record->kind == PMCLOG_PROCESS_NAME) && *record->text)
		builder_name(builder, origin, record->text, false);
	if (record->kind == PMCLOG_MAP || record->kind == PMCLOG_EXEC)
		pmclog_mappings_add(&replay->mappings, record, entry->space);
}

static int by_time(const void *left, const void *right)
{
	const struct pmclog_entry *a = left, *b = right;
	return a->record.time != b->record.time ? COMPARE(a->record.time, b->record.time)
						: COMPARE(a->order, b->order);
}

void pmclog_history_finish(struct pmclog_history *history, unsigned version)
{
	struct builder *builder = history->builder;
	struct pmclog_replay replay = {builder, {builder, version, {builder->recording->set}}};
	vector_sort(&history->entries, by_time);
	number_spaces(history, &replay.mappings);
	vector_each (entry, &history->entries)
		play(&replay, entry);

	pmclog_mappings_finish(&replay.mappings);
	map_free(&replay.processes);
	map_free(&replay.threads);
	arena_free(&replay.arena);
	vector_free(&history->entries);
	map_free(&history->forks_by_pid);
	map_free(&history->first_samples);
}
