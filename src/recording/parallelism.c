#include "recording/parallelism.h"

#include "base/heap.h"

struct epoch {
	uint64_t start;
	size_t first; /* the index of its first time */
};

/* Sorted times in four bytes each. Those of one epoch, about four seconds, share their upper half. */
struct times {
	VECTOR(uint32_t) lower;
	VECTOR(struct epoch) epochs;
};

/* When threads started to run, and when they stopped. */
struct thread_runs {
	struct times starts, ends;
};

static void add_time(struct times *times, uint64_t time)
{
	uint64_t start = time - (uint32_t)time;
	if (!times->epochs.count || vector_last(&times->epochs).start != start)
		vector_push(&times->epochs, (struct epoch){start, times->lower.count});
	vector_push(&times->lower, (uint32_t)time);
}

static uint64_t time_at(const struct times *times, size_t index)
{
	if (index == times->lower.count)
		return UINT64_MAX;
	const struct epoch *epochs = times->epochs.at;
	return epochs[count_while(i, times->epochs.count, epochs[i].first <= index) - 1].start +
	       times->lower.at[index];
}

static size_t count_until(const struct times *times, uint64_t time)
{
	const struct epoch *epochs = times->epochs.at;
	size_t begun = count_while(i, times->epochs.count, epochs[i].start <= time);
	if (!begun)
		return 0;
	struct epoch epoch = epochs[begun - 1];
	size_t end = begun < times->epochs.count ? epochs[begun].first : times->lower.count;
	const uint32_t *lower = times->lower.at + epoch.first;
	return epoch.first + count_while(i, end - epoch.first, epoch.start + lower[i] <= time);
}

static void free_times(struct times *times)
{
	vector_free(&times->lower);
	vector_free(&times->epochs);
}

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
	vector_reserve(&runs->starts.lower, count);
	vector_reserve(&runs->ends.lower, count);
	while (merge.count) {
		struct heap_item item = heap_pop(&merge);
		const struct thread *thread = item.pointer;
		add_time(item.tie_break % 2 ? &runs->ends : &runs->starts, item.key);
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
	const struct times *starts = &parallelism->runs->starts, *ends = &parallelism->runs->ends;
	size_t begun = count_until(starts, time), ended = count_until(ends, time);
	*until = MIN(time_at(starts, begun), time_at(ends, ended));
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
		free_times(&runs->starts);
		free_times(&runs->ends);
		free(runs);
	}
	map_free(&parallelism->by_recording);
}
