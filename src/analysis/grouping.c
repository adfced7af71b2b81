#include "analysis/grouping.h"

function_id group_at(struct functions *functions, enum grouping grouping, const struct thread *thread,
		     uint64_t time)
{
	const struct process *process = thread->process;
	AUTO_FREE char *name = NULL;
	switch (grouping) {
	case GROUP_BY_COMM: name = copy_text(thread_name_at(thread, time)); break;
	case GROUP_BY_PID:
		name = format_text("%s-%d", thread_name_at(process->first_thread, time), process->pid);
		break;
	case GROUP_BY_TID:
		name = format_text("%s-%d/%d", thread_name_at(thread, time), process->pid, thread->tid);
		break;
	default: return FUNCTION_NONE;
	}
	return function_named(functions, NULL, name, strlen(name));
}

uint64_t group_next_change(enum grouping grouping, const struct thread *thread, uint64_t time)
{
	if (grouping == GROUP_BY_NONE)
		return UINT64_MAX;
	return thread_next_rename(grouping == GROUP_BY_PID ? thread->process->first_thread : thread, time);
}
