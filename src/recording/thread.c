#include "recording/thread.h"

static size_t name_index_at(const struct thread *thread, uint64_t time)
{
	return count_while(i, thread->names.count - 1, thread->names.at[i + 1].since <= time);
}

const char *thread_name_at(const struct thread *thread, uint64_t time)
{
	return thread->names.at[name_index_at(thread, time)].text;
}

uint64_t thread_next_rename(const struct thread *thread, uint64_t time)
{
	size_t next = name_index_at(thread, time) + 1;
	return next < thread->names.count ? thread->names.at[next].since : UINT64_MAX;
}

const struct thread_name *thread_naming_at(const struct thread *thread, uint64_t time)
{
	return &thread->names.at[name_index_at(thread, time)];
}

void thread_free(struct thread *thread)
{
	vector_free(&thread->forks);
	vector_free(&thread->names);
	vector_free(&thread->off_cpu);
	free(thread);
}
