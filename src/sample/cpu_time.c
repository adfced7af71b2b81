#include "sample/cpu_time.h"

#include "sample/slices.h"

/* With --cpu, the time between two selected samples may have been spent on another CPU. */
static bool knows_running_time(const struct slicer *slicer, const struct slicing *slicing)
{
	const struct thread *thread = slicer->thread;
	return thread->recording->has_switches && thread->lifetime.end && !slicing->selection->cpus.count;
}

/* The thread has had one name since `weighed_until`. */
static uint64_t take_running_time(struct slicer *slicer, const struct slicing *slicing, uint64_t until)
{
	const struct thread *thread = slicer->thread;
	const struct selection *selection = slicing->selection;
	uint64_t start = MAX(slicer->weighed_until, MAX(thread->lifetime.start, selection->from));
	slicer->weighed_until = MAX(slicer->weighed_until, until);
	if (!selection_has_thread_at(selection, thread, start))
		return 0;
	return thread_running_time(thread, start, MIN(until, MIN(thread->lifetime.end, selection->to)));
}

static void add_without_stack(struct slicer *slicer, struct slicing *slicing, uint64_t weight)
{
	if (!weight)
		return;
	struct event *event = slices_add_event(slicing->timeline, EVENT_SAMPLE, slicer->now, FUNCTION_NONE,
					       slicer->open_count);
	event->value = weight;
	event->flags = EVENT_HAS_NO_STACK;
}

static bool weighs_running_time(const struct slicer *slicer, const struct slicing *slicing)
{
	return slicing->weight.has_on_cpu && !slicing->weight.is_shared && slicer->thread->tid &&
	       knows_running_time(slicer, slicing);
}

uint64_t cpu_time_of_sample(struct slicer *slicer, struct slicing *slicing,
			    const struct queued_sample *sample)
{
	if (!slicing->weight.has_on_cpu || !sample->thread->tid) /* 0 is idle */
		return 0;
	if (slicing->weight.is_shared) {
		parallelism_measure(&slicing->parallelism, sample->thread->recording);
		return slicer->duration / parallelism_at(&slicing->parallelism, sample->time);
	}
	if (!weighs_running_time(slicer, slicing))
		return slicer->duration;
	uint64_t running = take_running_time(slicer, slicing, sample->time);
	if (running <= slicer->reach)
		return running;
	add_without_stack(slicer, slicing, running - slicer->duration);
	return slicer->duration;
}

void cpu_time_settle(struct slicer *slicer, struct slicing *slicing, uint64_t time)
{
	if (!weighs_running_time(slicer, slicing))
		return;
	uint64_t start =
		MAX(slicer->weighed_until, MAX(slicer->thread->lifetime.start, slicing->selection->from));
	uint64_t running = take_running_time(slicer, slicing, time);
	if (running) /* at a time when the thread had the name that it belongs to */
		slices_advance(slicer, slicing, start);
	add_without_stack(slicer, slicing, running);
}
