#include "timeline/window.h"

/* A selected time of one thread, with both ends included. A trace's clock is a little off that of the context
 * switches, so what the thread did in it can be stamped as early as `earliest`. */
struct period {
	uint64_t earliest, start, end;
};

struct periods {
	struct period *at;
	size_t count, capacity;
};

struct window_thread {
	struct periods periods;
	size_t passed; /* how many of them are over */
	bool is_inside;
	uint64_t counted_until;	   /* the time of the last event that carries instructions */
	struct event counter;	   /* the last one set, if any */
	struct event resume;	   /* the last EVENT_RESUME, if any */
	VECTOR(struct event) open; /* the entries of the slices */
};

/* A sched interval, and the CPU that it was on. */
struct run {
	const struct sched_interval *interval;
	int32_t cpu;
};

static int by_thread_then_time(const void *left, const void *right)
{
	const struct run *a = left, *b = right;
	if (a->interval->thread != b->interval->thread)
		return COMPARE(a->interval->thread->index, b->interval->thread->index);
	return a->interval->start != b->interval->start ? COMPARE(a->interval->start, b->interval->start)
							: COMPARE(a->cpu, b->cpu);
}

/* Adds the parts of `whole` that have a selected time and name. */
static void add_period(struct window *window, const struct thread *thread, struct period whole)
{
	const struct selection *selection = window->selection;
	struct periods *periods = &window->threads[thread->index].periods;
	size_t count = selection->comms.count ? thread->names.count : 1;
	for (size_t i = 0; i < count; i++) {
		uint64_t from = MAX(selection->from, i ? thread->names.at[i].since : 0);
		uint64_t to =
			MIN(selection->to, i + 1 < count ? thread->names.at[i + 1].since - 1 : UINT64_MAX);
		struct period part = {MAX(whole.earliest, from), MAX(whole.start, from), MIN(whole.end, to)};
		if (part.start <= part.end && selection_has_moment(selection, thread, part.start))
			vector_push(periods, part);
	}
}

static void add_intervals(struct window *window, const struct recording *recording)
{
	VECTOR(struct run) runs = {0};
	for (size_t cpu = 0; cpu < recording->cpus.count; cpu++)
		vector_each (interval, &recording->cpus.at[cpu].intervals)
			if (interval->thread)
				vector_push(&runs, (struct run){interval, (int32_t)cpu});
	vector_sort(&runs, by_thread_then_time);

	const struct sched_interval *before = NULL;
	vector_each (run, &runs) {
		const struct sched_interval *interval = run->interval;
		uint64_t earliest =
			before && before->thread == interval->thread ? MIN(before->end, interval->start) : 0;
		if (selection_has_cpu(window->selection, run->cpu))
			add_period(window, interval->thread,
				   (struct period){earliest, interval->start, interval->end});
		before = interval;
	}
	vector_free(&runs);
}

void window_init(struct window *window, const struct recording_set *set, const struct selection *selection,
		 struct batch_sink next)
{
	*window = (struct window){.selection = selection,
				  .threads = allocate_zeroed(set->threads.count, sizeof *window->threads),
				  .thread_count = set->threads.count};
	timeline_init(&window->out, next);
	if (selection->cpus.count) {
		vector_each (recording, &set->recordings)
			add_intervals(window, *recording);
	} else {
		vector_each (thread, &set->threads)
			add_period(window, *thread, (struct period){0, 0, UINT64_MAX});
	}
}

static void begin_period(struct window *window, struct window_thread *thread, uint64_t time)
{
	if (thread->resume.kind == EVENT_RESUME) { /* tells the fiber, and continues none of its calls */
		struct event *resume = timeline_add(&window->out, thread->resume);
		resume->time = time;
		resume->fiber.suspension = (uint16_t)~resume->fiber.suspension;
		resume->fiber.slice_count = 0;
	}
	vector_each (entry, &thread->open)
		timeline_add(&window->out, *entry)->time = time;
	if (thread->counter.kind == EVENT_COUNTER)
		timeline_add(&window->out, thread->counter)->time = time;
	thread->is_inside = true;
}

static void end_period(struct window *window, struct window_thread *thread, uint64_t time)
{
	for (size_t i = thread->open.count; i--;)
		timeline_add(&window->out, (struct event){.time = time,
							  .function = thread->open.at[i].function,
							  .depth = thread->open.at[i].depth,
							  .kind = EVENT_LEAVE});
	thread->is_inside = false;
}

/* Begins and ends the periods whose edges lie before the event. */
static void catch_up(struct window *window, struct window_thread *thread, const struct event *event)
{
	for (; thread->passed < thread->periods.count; thread->passed++) {
		struct period *period = &thread->periods.at[thread->passed];
		bool runs_already =
			event->time >= period->earliest && event->kind <= EVENT_WORK && event->value;
		if (!thread->is_inside && (event->time >= period->start || runs_already))
			begin_period(window, thread, MIN(period->start, event->time));
		if (event->time <= period->end)
			return;
		bool is_last = thread->passed + 1 == thread->periods.count;
		if (period->end == window->selection->to && event->kind <= EVENT_WORK && event->value)
			timeline_add(&window->out, (struct event){.time = period->end,
								  .value = event->value,
								  .depth = event_depth(thread->open.count),
								  .kind = EVENT_WORK});
		if (is_last || period[1].start > period->end)
			end_period(window, thread, period->end);
	}
}

/* The event with only the share of its instructions and cycles that lies in the selected time. */
static struct event cut_work(const struct selection *selection, struct window_thread *thread,
			     struct event event)
{
	if (event.kind > EVENT_WORK)
		return event;
	uint64_t start = thread->counted_until;
	thread->counted_until = event.time;
	if (start && (start < selection->from || event.time > selection->to)) {
		event.instructions = selection_share(selection, start, event.time, event.instructions);
		event.cycles = selection_share(selection, start, event.time, event.cycles);
	}
	return event;
}

static void take(void *context, struct batch *batch)
{
	struct window *window = context;
	vector_each (span, &batch->spans) {
		struct window_thread *thread = &window->threads[span->thread->index];
		const struct event *event = batch->events.at + span->first, *end = event + span->count;
		timeline_switch(&window->out, span->thread);
		for (; event < end && thread->passed < thread->periods.count; event++) {
			struct event cut = cut_work(window->selection, thread, *event);
			catch_up(window, thread, &cut);
			if (thread->is_inside)
				timeline_pass_on(&window->out, &cut, batch);
			if (event->kind == EVENT_ENTER)
				vector_push(&thread->open, bare_event(*event, EVENT_IS_NO_CALL));
			else if (event->kind == EVENT_LEAVE)
				thread->open.count--;
			else if (event->kind == EVENT_COUNTER)
				thread->counter = *event;
			else if (event->kind == EVENT_RESUME && !(event->flags & EVENT_IS_OF_GUEST))
				thread->resume = *event;
		}
	}
}

struct batch_sink window_sink(struct window *window)
{
	return (struct batch_sink){take, window};
}

void window_finish(struct window *window)
{
	timeline_flush(&window->out);
	timeline_deinit(&window->out);
	for (size_t i = 0; i < window->thread_count; i++) {
		vector_free(&window->threads[i].periods);
		vector_free(&window->threads[i].open);
	}
	free(window->threads);
}
