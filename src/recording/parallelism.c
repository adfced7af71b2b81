#include "recording/parallelism.h"

static void add_run(struct thread_runs *runs, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	vector_push(&runs->starts, start);
	vector_push(&runs->ends, end);
}

static void add_thread(struct thread_runs *runs, const struct thread *thread)
{
	uint64_t resumed = thread->lifetime.start;
	vector_each (wait, &thread->off_cpu) {
		add_run(runs, resumed, MIN(wait->start, thread->lifetime.end));
		resumed = MAX(resumed, wait->end);
	}
	add_run(runs, resumed, thread->lifetime.end);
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
	struct map_entry *known = map_put(&parallelism->by_recording, (uintptr_t)recording, 0);
	if (!known->pointer) {
		struct thread_runs *runs = known->pointer = NEW(struct thread_runs);
		vector_each (thread, &recording->set->threads)
			if ((*thread)->recording == recording && is_profiled(*thread))
				add_thread(runs, *thread);
		vector_sort(&runs->starts, compare_u64);
		vector_sort(&runs->ends, compare_u64);
	}
	parallelism->runs = known->pointer;
}

/* Sets `*until` to when the count next changes. */
static uint64_t count_at(const struct parallelism *parallelism, uint64_t time, uint64_t *until)
{
	const uint64_t *starts = parallelism->runs->starts.at, *ends = parallelism->runs->ends.at;
	size_t count = parallelism->runs->starts.count;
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
	map_each (entry, &parallelism->by_recording) {
		struct thread_runs *runs = entry->pointer;
		vector_free(&runs->starts);
		vector_free(&runs->ends);
		free(runs);
	}
	map_free(&parallelism->by_recording);
}
