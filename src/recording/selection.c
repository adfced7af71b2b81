#include "recording/selection.h"

static bool is_listed(const int32_t *list, size_t count, int32_t wanted)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == wanted)
			return true;
	return !count;
}

static bool has_comm(const struct selection *selection, const struct thread *thread)
{
	vector_each (comm, &selection->comms)
		vector_each (name, &thread->names)
			if (strcmp(*comm, name->text) == 0)
				return true;
	return !selection->comms.count;
}

bool selection_has_thread(const struct selection *selection, const struct thread *thread)
{
	return is_listed(selection->pids.at, selection->pids.count, thread->process->pid) &&
	       is_listed(selection->tids.at, selection->tids.count, thread->tid) &&
	       has_comm(selection, thread);
}

bool selection_has_cpu(const struct selection *selection, int32_t cpu)
{
	return is_listed(selection->cpus.at, selection->cpus.count, cpu);
}

void selection_free(struct selection *selection)
{
	vector_free(&selection->pids);
	vector_free(&selection->tids);
	vector_free(&selection->cpus);
	vector_free(&selection->comms);
}
