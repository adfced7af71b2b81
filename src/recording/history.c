#include "recording/history.h"

static struct recording_set *owner_of_spaces(struct recording_set *set)
{
	return set->hosts ? set->hosts : set;
}

static struct address_space *add_space(struct recording_set *set, uint64_t since)
{
	set = owner_of_spaces(set);
	struct address_space *space = NEW(struct address_space);
	space->index = (uint32_t)set->spaces.count;
	space->since = since;
	vector_push(&set->spaces, space);
	return space;
}

void history_init(struct history *history, struct recording *recording)
{
	struct recording_set *set = recording->set;
	*history = (struct history){.recording = recording,
				    .set = set,
				    .first_thread = set->threads.count,
				    .first_process = set->processes.count,
				    .first_space = owner_of_spaces(set)->spaces.count};
	recording->kernel = add_space(set, 0);
}

static struct process *add_process(struct history *history, struct origin origin)
{
	struct process *process = NEW(struct process);
	process->index = (uint32_t)history->set->processes.count;
	process->pid = origin.pid;
	process->space = add_space(history->set, origin.time);
	vector_push(&history->set->processes, process);
	map_put(&history->processes_by_pid, (uint32_t)origin.pid, 0)->pointer = process;
	return process;
}

static struct process *find_process(struct history *history, struct origin origin)
{
	struct process *process = map_get_pointer(&history->processes_by_pid, (uint32_t)origin.pid, 0);
	return process ? process : add_process(history, origin);
}

static struct thread *add_thread(struct history *history, struct origin origin, struct process *process)
{
	struct thread *thread = NEW(struct thread);
	thread->index = (uint32_t)history->set->threads.count;
	thread->tid = origin.tid;
	thread->process = process;
	thread->recording = history->recording;
	vector_push(&history->set->threads, thread);
	if (!process->first_thread ||
	    (origin.tid == process->pid && process->first_thread->tid != origin.tid))
		process->first_thread = thread;

	struct map_entry *entry = map_put(&history->recording->threads_by_id, (uint32_t)origin.tid,
					  origin.tid ? 0 : (uint32_t)origin.cpu);
	struct thread *earlier = thread->earlier = entry->pointer;
	if (earlier) {
		thread->earlier_count = earlier->earlier_count + 1;
		thread->skip = skip_is_far(thread->earlier_count) ? earlier->skip->skip : earlier;
	}
	entry->pointer = thread;
	return thread;
}

struct thread *history_thread(struct history *history, struct origin origin)
{
	struct thread *thread = recording_thread(history->recording, origin.tid, origin.cpu, UINT64_MAX);
	if (thread && (origin.pid == NO_ID || origin.pid == thread->process->pid))
		return thread;
	if (origin.pid == NO_ID)
		origin.pid = origin.tid;
	thread = add_thread(history, origin, find_process(history, origin));
	if (thread->earlier) /* its id is in another process now, so a fork went unrecorded */
		thread->born = origin.time;
	return thread;
}

static void name_by_id(struct recording_set *set, struct thread *thread)
{
	AUTO_FREE char *name = thread->tid ? format_text(":%d", thread->tid) : copy_text("swapper");
	vector_push(&thread->names, (struct thread_name){.text = names_intern_text(&set->names, name)});
}

static void add_name(struct thread *thread, struct thread_name name)
{
	struct thread_name *last = thread->names.count ? &vector_last(&thread->names) : NULL;
	if (last && last->since == name.since) {
		last->text = name.text;
		last->is_by_exec |= name.is_by_exec;
	} else if (!last || last->text != name.text || name.is_by_exec) {
		vector_push(&thread->names, name);
	}
}

/* Unlike a name that is merely stated, a new one says that the thread had another until then. */
static void change_name(struct history *history, struct thread *thread, struct thread_name name)
{
	if (!thread->names.count)
		name_by_id(history->set, thread);
	add_name(thread, name);
}

void history_name(struct history *history, struct origin origin, const char *name)
{
	add_name(history_thread(history, origin), (struct thread_name){origin.time, name, false});
}

void history_rename(struct history *history, struct origin origin, const char *name)
{
	change_name(history, history_thread(history, origin), (struct thread_name){origin.time, name, false});
}

void history_exec(struct history *history, struct origin origin, const char *name)
{
	struct thread *thread = history_thread(history, origin);
	struct address_space *space = add_space(history->set, origin.time);
	space->previous = thread->process->space;
	thread->process->space = space;
	thread->exited = 0; /* a thread that execs takes over the id of its leader, which exits */
	change_name(history, thread, (struct thread_name){origin.time, name, true});
}

void history_fork(struct history *history, struct origin child, int32_t parent_pid, int32_t parent_tid)
{
	struct thread *parent =
		history_thread(history, (struct origin){child.time, parent_pid, parent_tid, NO_CPU});
	struct thread *known = recording_thread(history->recording, child.tid, child.cpu, UINT64_MAX);
	/* On another CPU, the child's first record can come a moment before this one. */
	bool is_known = known && !known->parent && !known->exited && known->process->pid == child.pid;
	struct process *process = is_known		   ? known->process
				  : child.pid == child.tid ? add_process(history, child)
							   : find_process(history, child);
	struct thread *thread = is_known ? known : add_thread(history, child, process);
	if (thread == parent)
		return;
	thread->parent = parent;
	thread->born = child.time;
	if (!thread->names.count && parent->names.count)
		vector_push(&thread->names,
			    (struct thread_name){child.time, vector_last(&parent->names).text, false});
	if (process == parent->process || child.pid != child.tid)
		return;
	vector_push(&parent->forks, thread);
	/* Only an older space can be inherited, which also rules out a cycle. */
	if (!process->space->previous && parent->process->space->index < process->space->index)
		process->space->inherited = space_view_at(parent->process->space, UINT64_MAX);
}

void history_map(struct history *history, struct origin origin, const struct mapped_file *file)
{
	struct address_space *space = mapped_file_is_shared(file)
					      ? history->recording->kernel
					      : history_thread(history, origin)->process->space;
	struct programs *programs = history->set->programs;
	struct recorded_system *system = &history->recording->machine.system;
	struct mapped_file mapped = *file;
	mapped.is_executable = space->previous && !space->mappings.count;
	struct program *program =
		file->is_one_function
			? programs_add_kernel_function(programs, system, file->path, file->start, file->size)
			: programs_add_mapped(programs, system, origin.pid, &mapped);
	uint64_t offset = program->kind == PROGRAM_GENERATED ? file->start : file->offset;
	uint64_t end = file->start + MIN(file->size, UINT64_MAX - file->start);
	vector_push(&space->mappings, (struct mapping){file->start, end, offset, origin.time, program});
}

/* Viewers know a thread by its id alone, and take 0 for "none". So an id that is 0 or was used before is
 * raised by a multiple of STEP, which is above any id that Linux gives. */
static int32_t unused_id(struct recording_set *set, int32_t id, bool is_thread)
{
	enum { STEP = 10 * 1000 * 1000, LAST_STEP = 200 };
	uint64_t base = (uint64_t)MAX(id, 0) % STEP;
	uint64_t step = map_put(&set->shown_ids, base, is_thread)->value++ + (base == 0);
	if (step < LAST_STEP)
		return (int32_t)(base + step * STEP);
	return (int32_t)((uint64_t)LAST_STEP * STEP + map_put(&set->shown_ids, STEP, is_thread)->value++);
}

static void complete_thread(struct recording_set *set, struct thread *thread)
{
	thread->shown_tid = unused_id(set, thread->tid, true);
	if (!thread->names.count)
		name_by_id(set, thread);
	if (thread->recording->streams.count && !thread->recording->trace.has_time)
		thread_keep_last_name(thread);
}

void history_finish(struct history *history)
{
	struct recording_set *set = history->set;
	for (size_t i = history->first_thread; i < set->threads.count; i++)
		complete_thread(set, set->threads.at[i]);
	for (size_t i = history->first_process; i < set->processes.count; i++)
		set->processes.at[i]->shown_pid = unused_id(set, set->processes.at[i]->pid, false);
	set = owner_of_spaces(set);
	for (size_t i = history->first_space; i < set->spaces.count; i++)
		address_space_index(set->spaces.at[i]);
	map_free(&history->processes_by_pid);
}
