#include "recording/live_state.h"

struct live_thread {
	struct origin origin; /* of its last name */
	const char *name;     /* or NULL */
	struct origin trace_start;
	uint64_t exited;
	bool has_exited, starts_trace;
};

/* An exec or a mapping. A child that was forked shares its parent's list. */
struct space_change {
	const struct space_change *earlier;
	uint64_t time, start, size, offset;
	const struct mapped_file *file; /* NULL for an exec */
	const char *name;		/* of an exec */
};

enum { KERNEL_PID = -2 };

static struct live_thread *find_thread(struct live_state *state, struct origin origin, bool is_new)
{
	struct map_entry *entry = map_put(&state->threads_by_id, (uint32_t)origin.tid, 0);
	if (!entry->pointer) {
		entry->pointer = arena_allocate(&state->arena, sizeof(struct live_thread));
		vector_push(&state->threads, entry->pointer);
		is_new = true;
	}
	struct live_thread *thread = entry->pointer;
	if (is_new || (origin.pid != NO_ID && origin.pid != thread->origin.pid))
		*thread = (struct live_thread){origin};
	return thread;
}

static const struct space_change *space_of(const struct live_state *state, int32_t pid)
{
	return map_get_pointer(&state->spaces_by_pid, (uint32_t)pid, 0);
}

static void change_space(struct live_state *state, int32_t pid, struct space_change change)
{
	struct space_change *kept = arena_allocate(&state->arena, sizeof *kept);
	*kept = change;
	map_put(&state->spaces_by_pid, (uint32_t)pid, 0)->pointer = kept;
}

static void add_mapping(struct live_state *state, const struct sideband_change *change,
			const struct mapped_file *file)
{
	struct map_entry *known =
		map_put(&state->files, (uintptr_t)change->mapping.file, (uintptr_t)file->path);
	if (!known->pointer) {
		struct mapped_file *copy = known->pointer = arena_allocate(&state->arena, sizeof *copy);
		*copy = *file;
		copy->path = names_intern_text(&state->names, file->path);
	}
	int32_t pid = mapped_file_is_shared(file) ? KERNEL_PID : change->origin.pid;
	change_space(state, pid,
		     (struct space_change){space_of(state, pid), change->origin.time, file->start, file->size,
					   file->offset, known->pointer});
	if (pid != KERNEL_PID)
		find_thread(state, change->origin, false);
}

static void add_name(struct live_state *state, const struct sideband_change *change)
{
	struct live_thread *thread = find_thread(state, change->origin, change->kind == EXEC);
	thread->origin = change->origin;
	thread->name = names_intern_text(&state->names, change->name);
	if (change->kind == EXEC)
		change_space(state, change->origin.pid,
			     (struct space_change){.time = change->origin.time, .name = thread->name});
}

static void add_fork(struct live_state *state, const struct sideband_change *change)
{
	const struct live_thread *parent =
		map_get_pointer(&state->threads_by_id, (uint32_t)change->parent.tid, 0);
	const struct live_thread *known =
		map_get_pointer(&state->threads_by_id, (uint32_t)change->origin.tid, 0);
	/* On another CPU, the child's first record can come a moment before this one. */
	bool is_known = known && !known->has_exited && known->origin.pid == change->origin.pid;
	struct live_thread *child = find_thread(state, change->origin, !is_known);
	if (!child->name && parent)
		child->name = parent->name;
	int32_t pid = change->origin.pid;
	if (pid != change->origin.tid || pid == change->parent.pid || (is_known && space_of(state, pid)))
		return;
	const struct space_change *inherited = space_of(state, change->parent.pid);
	change_space(state, pid, inherited ? *inherited : (struct space_change){0});
}

void live_state_add_change(struct live_state *state, const struct sideband_change *change,
			   const struct mapped_file *file)
{
	struct live_thread *thread;
	switch (change->kind) {
	case SEEN:
	case LISTED: find_thread(state, change->origin, false); break;
	case NAME:
	case RENAME:
	case EXEC: add_name(state, change); break;
	case FORK: add_fork(state, change); break;
	case MAP: add_mapping(state, change, file); break;
	case EXIT:
		thread = find_thread(state, change->origin, false);
		thread->has_exited = true;
		thread->exited = change->origin.time;
		break;
	case TRACE_START:
		thread = find_thread(state, change->origin, false);
		thread->starts_trace = true;
		thread->trace_start = change->origin;
		break;
	}
}

void live_state_add_switch(struct live_state *state, struct sched_record record)
{
	struct origin origin = record.origin;
	struct map_entry *entry = map_put(&state->switches_by_thread, (uint32_t)origin.tid,
					  origin.tid ? 0 : (uint32_t)origin.cpu);
	if (!entry->pointer)
		entry->pointer = arena_allocate(&state->arena, sizeof record);
	struct sched_record *last = entry->pointer;
	if (origin.time >= last->origin.time)
		*last = record;
}

void live_state_set_anchor(struct live_state *state, const struct recorded_system *system)
{
	state->system.anchor = system->anchor ? names_intern_text(&state->names, system->anchor) : NULL;
	state->system.anchor_address = system->anchor_address;
}

/* perf repeats the mappings in each file of a set, so one is left out if a later one has the same place. */
static void restore_space(const struct live_state *state, struct builder *builder, int32_t pid)
{
	VECTOR(const struct space_change *) newest_first = {0};
	struct map places = {0};
	for (const struct space_change *change = space_of(state, pid); change; change = change->earlier)
		if (!change->file || !map_put(&places, change->start, change->size)->value++)
			vector_push(&newest_first, change);
	while (newest_first.count) {
		const struct space_change *change = newest_first.at[--newest_first.count];
		struct origin origin = {change->time, pid, pid, NO_CPU};
		if (change->name)
			builder_name(builder, origin, change->name, true);
		if (!change->file)
			continue;
		struct mapped_file file = *change->file;
		file.start = change->start;
		file.size = change->size;
		file.offset = change->offset;
		builder_map(builder, origin, &file);
	}
	map_free(&places);
	vector_free(&newest_first);
}

static void restore_thread(const struct live_thread *thread, struct builder *builder)
{
	struct origin origin = thread->origin;
	if (thread->name)
		builder_name(builder, origin, thread->name, false);
	else
		builder_thread_listed(builder, origin);
	if (thread->starts_trace)
		builder_trace_start(builder, thread->trace_start);
	origin.time = thread->exited;
	if (thread->has_exited)
		builder_exit(builder, origin);
}

void live_state_restore(const struct live_state *state, struct builder *builder)
{
	struct recording *recording = builder->recording;
	if (state->system.anchor)
		recording->machine.system.anchor =
			names_intern_text(&recording->set->names, state->system.anchor);
	recording->machine.system.anchor_address = state->system.anchor_address;
	restore_space(state, builder, KERNEL_PID);

	struct map live_pids = {0};
	vector_each (thread, &state->threads)
		if (!(*thread)->has_exited &&
		    !map_put(&live_pids, (uint32_t)(*thread)->origin.pid, 0)->value++)
			restore_space(state, builder, (*thread)->origin.pid);
	vector_each (thread, &state->threads) {
		struct origin origin = (*thread)->origin;
		bool names_process = origin.tid == origin.pid && map_get(&live_pids, (uint32_t)origin.pid, 0);
		if (!(*thread)->has_exited || names_process)
			restore_thread(*thread, builder);
	}
	map_free(&live_pids);

	map_each (entry, &state->switches_by_thread) {
		const struct sched_record *record = entry->pointer;
		const struct live_thread *thread = map_get_pointer(&state->threads_by_id, entry->first, 0);
		if (!thread || !thread->has_exited)
			builder_schedule(builder, *record);
	}
	builder_end_file(builder, 0, state->time);
}

void live_state_free(struct live_state *state)
{
	vector_free(&state->threads);
	map_free(&state->threads_by_id);
	map_free(&state->switches_by_thread);
	map_free(&state->spaces_by_pid);
	map_free(&state->files);
	names_free(&state->names);
	arena_free(&state->arena);
	*state = (struct live_state){0};
}
