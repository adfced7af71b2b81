#include "recording/parallelism.h"

#include "base/heap.h"

/* A thread starts to run at its boundaries 0, 2, 4 and so on, and stops at the odd ones. */
static uint64_t boundary(const struct thread *thread, size_t number)
{
	if (!number || number > 2 * thread->off_cpu.count)
		return number ? thread->lifetime.end : thread->lifetime.start;
	const struct wait *wait = &thread->off_cpu.at[(number - 1) / 2];
	return MIN(number % 2 ? wait->start : wait->end, thread->lifetime.end);
}

/* With a trace, perf records the switches of every thread, but mappings only of those that it traces. */
static bool is_profiled(const struct thread *thread)
{
	const struct address_space *space = thread->process->space;
	return thread->tid > 0 && (!recording_has_trace(thread->recording) || thread->starts_trace ||
				   space->mappings.count || space->inherited.space);
}

/* Merges the threads' boundaries, since sorting them would take half as much memory again. */
static struct thread_runs *collect_runs(const struct recording *recording)
{
	struct thread_runs *runs = NEW(struct thread_runs);
	struct heap merge = {0};
	size_t count = 0;
	vector_each (thread, &recording->set->threads) {
		if ((*thread)->recording != recording || !is_profiled(*thread))
			continue;
		heap_push(&merge, (struct heap_item){boundary(*thread, 0), 0, *thread});
		count += (*thread)->off_cpu.count + 1;
	}
	vector_reserve(&runs->starts, count);
	vector_reserve(&runs->ends, count);
	while (merge.count) {
		struct heap_item item = heap_pop(&merge);
		const struct thread *thread = item.pointer;
		if (item.tie_break % 2)
			vector_push(&runs->ends, item.key);
		else
			vector_push(&runs->starts, item.key);
		if (item.tie_break++ > 2 * thread->off_cpu.count)
			continue;
		item.key = MAX(item.key, boundary(thread, item.tie_break));
		heap_push(&merge, item);
	}
	vector_free(&merge);
	return runs;
}

void parallelism_measure(struct parallelism *parallelism, const struct recording *recording)
{
	struct map_entry *known = map_put(&parallelism->by_recording, (uintptr_t)recording, 0);
	if (!known->pointer)
		known->pointer = collect_runs(recording);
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
