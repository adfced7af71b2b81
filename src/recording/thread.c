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

size_t thread_waits_before(const struct thread *thread, uint64_t time)
{
	return count_while(i, thread->off_cpu.count, thread->off_cpu.at[i].end <= time);
}

/* The sample is taken a little before the switch is recorded. Much longer, and the record was lost. */
const struct wait *thread_wait_at_switch(const struct thread *thread, uint64_t time)
{
	enum { LONGEST_SWITCH = 10 * 1000 * 1000 };
	const struct wait *waits = thread->off_cpu.at;
	size_t past = count_while(i, thread->off_cpu.count, waits[i].end <= time && waits[i].start < time);
	bool is_near = past < thread->off_cpu.count &&
		       waits[past].start - MIN(time, waits[past].start) < LONGEST_SWITCH;
	return is_near ? &waits[past] : NULL;
}

uint64_t thread_running_time(const struct thread *thread, uint64_t start, uint64_t end)
{
	if (start >= end)
		return 0;
	uint64_t running = end - start;
	const struct wait *waits = thread->off_cpu.at;
	for (size_t i = thread_waits_before(thread, start); i < thread->off_cpu.count && waits[i].start < end;
	     i++)
		running -= MIN(waits[i].end, end) - MAX(waits[i].start, start);
	return running;
}

const char *wait_state_name(enum wait_state state)
{
	static const char *const names[] = {
		[WAIT_SLEEPING] = "sleeping", [WAIT_UNINTERRUPTIBLE] = "uninterruptible",
		[WAIT_STOPPED] = "stopped",   [WAIT_PREEMPTED] = "preempted",
		[WAIT_NEW] = "new",	      [WAIT_DEAD] = "dead"};
	return names[state];
}

void thread_keep_last_name(struct thread *thread)
{
	thread->names.at[0].text = thread_name(thread);
	thread->names.count = 1;
}

void thread_free(struct thread *thread)
{
	vector_free(&thread->forks);
	vector_free(&thread->names);
	vector_free(&thread->off_cpu);
	vector_free(&thread->untraced_times);
	free(thread->vcpu);
	free(thread);
}
