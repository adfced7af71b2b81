#include "recording/selection.h"

static bool is_listed(const int32_t *list, size_t count, int32_t wanted)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == wanted)
			return true;
	return !count;
}

static bool has_ids(const struct selection *selection, const struct thread *thread)
{
	return is_listed(selection->pids.at, selection->pids.count, thread->process->pid) &&
	       is_listed(selection->tids.at, selection->tids.count, thread->tid);
}

static bool has_comm(const struct selection *selection, const char *name)
{
	vector_each (comm, &selection->comms)
		if (strcmp(*comm, name) == 0)
			return true;
	return false;
}

bool selection_is_all(const struct selection *selection)
{
	return !selection->from && selection->to == UINT64_MAX && !selection->pids.count &&
	       !selection->tids.count && !selection->cpus.count && !selection->comms.count;
}

bool selection_has_thread_at(const struct selection *selection, const struct thread *thread, uint64_t time)
{
	return has_ids(selection, thread) &&
	       (!selection->comms.count || has_comm(selection, thread_name_at(thread, time)));
}

bool selection_has_moment(const struct selection *selection, const struct thread *thread, uint64_t time)
{
	return selection_has_time(selection, time) && selection_has_thread_at(selection, thread, time);
}

const char *selection_thread_name(const struct selection *selection, const struct thread *thread)
{
	const struct thread_name *last = thread_naming_at(thread, selection->to);
	for (size_t i = (size_t)(last - thread->names.at) + 1; selection->comms.count && i--;)
		if (has_comm(selection, thread->names.at[i].text))
			return thread->names.at[i].text;
	return last->text;
}

struct interval selection_of_wait(const struct selection *selection, const struct thread *thread,
				  const struct wait *wait)
{
	struct interval part = {MAX(wait->start, MAX(thread->lifetime.start, selection->from)),
				MIN(wait->end, MIN(thread->lifetime.end, selection->to))};
	while (part.start <= part.end && !selection_has_thread_at(selection, thread, part.start))
		part.start = thread_next_rename(thread, part.start);
	bool is_selected = part.start <= part.end && selection_has_cpu(selection, wait->cpu - 1);
	return is_selected ? part : (struct interval){0};
}

bool selection_has_cpu(const struct selection *selection, int32_t cpu)
{
	return is_listed(selection->cpus.at, selection->cpus.count, cpu);
}

static uint32_t count_by(uint64_t time, uint64_t start, uint64_t end, uint32_t count)
{
	if (time >= end || time <= start)
		return time >= end ? count : 0;
	return (uint32_t)((unsigned __int128)count * (time - start) / (end - start));
}

/* A difference of two rounded counts, so that the shares of adjacent windows add up to the whole. */
uint32_t selection_share(const struct selection *selection, uint64_t start, uint64_t end, uint32_t count)
{
	uint32_t before = selection->from ? count_by(selection->from - 1, start, end, count) : 0;
	return MAX(count_by(selection->to, start, end, count), before) - before;
}

void selection_free(struct selection *selection)
{
	vector_free(&selection->pids);
	vector_free(&selection->tids);
	vector_free(&selection->cpus);
	vector_free(&selection->comms);
}
