#include "recording/parallelism.h"

static void add_run(struct parallelism *parallelism, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	vector_push(&parallelism->starts, start);
	vector_push(&parallelism->ends, end);
}

static void add_thread(struct parallelism *parallelism, const struct thread *thread)
{
	uint64_t resumed = thread->lifetime.start;
	vector_each (wait, &thread->off_cpu) {
		add_run(parallelism, resumed, MIN(wait->start, thread->lifetime.end));
		resumed = MAX(resumed, wait->end);
	}
	add_run(parallelism, resumed, thread->lifetime.end);
}

/* With a trace, perf records the switches of every thread, but mappings only of those that it traces. */
static bool is_profiled(const struct thread *thread)
{
	const struct address_space *space = thread->process->space;
	return thread->tid > 0 && (!recording_has_trace(thread->recording) || thread->starts_trace ||
				   space->mappings.count || space->inherited.space);
}

void parallelism_measure(struct parallelism *parallelism, const struct recording *recording)
{
	if (parallelism->recording == recording)
		return;
	parallelism->recording = recording;
	parallelism->starts.count = parallelism->ends.count = 0;
	vector_each (thread, &recording->set->threads)
		if ((*thread)->recording == recording && is_profiled(*thread))
			add_thread(parallelism, *thread);
	vector_sort(&parallelism->starts, compare_u64);
	vector_sort(&parallelism->ends, compare_u64);
}

/* Sets `*until` to when the count next changes. */
static uint64_t count_at(const struct parallelism *parallelism, uint64_t time, uint64_t *until)
{
	const uint64_t *starts = parallelism->starts.at, *ends = parallelism->ends.at;
	size_t count = parallelism->starts.count;
	size_t begun = count_while(i, count, starts[i] <= time),
	       ended = count_while(i, count, ends[i] <= time);
	*until = MIN(begun < count ? starts[begun] : UINT64_MAX, ended < count ? ends[ended] : UINT64_MAX);
	return MAX(begun - ended, 1);
}

uint64_t parallelism_at(const struct parallelism *parallelism, uint64_t time)
{
	return count_at(parallelism, time, &(uint64_t){0});
}

double parallelism_share(const struct parallelism *parallelism, uint64_t start, uint64_t end)
{
	double share = 0;
	for (uint64_t until; start < end; start = until) {
		uint64_t count = count_at(parallelism, start, &until);
		share += (double)(MIN(until, end) - start) / (double)count;
	}
	return share;
}

void parallelism_free(struct parallelism *parallelism)
{
	vector_free(&parallelism->starts);
	vector_free(&parallelism->ends);
}
