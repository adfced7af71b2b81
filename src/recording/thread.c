#include "recording/thread.h"

const char *thread_name_at(const struct thread *thread, uint64_t time)
{
	size_t begun = count_while(i, thread->names.count, thread->names.at[i].since <= time);
	return thread->names.at[begun ? begun - 1 : 0].text;
}

void thread_free(struct thread *thread)
{
	vector_free(&thread->forks);
	vector_free(&thread->names);
	vector_free(&thread->off_cpu);
	free(thread);
}
