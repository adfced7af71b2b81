#include "timeline/wait_weights.h"

struct weighed_thread {
	VECTOR(function_id) open;
	uint64_t time;
	bool has_stack;	 /* the open [off-cpu] has */
	double fraction; /* of a nanosecond, not yet passed on */
};

static function_id label(struct functions *functions, const char *text)
{
	return function_named(functions, NULL, text, strlen(text));
}

void wait_weights_init(struct wait_weights *weights, struct functions *functions, struct time_weight weight,
		       struct batch_sink next)
{
	*weights = (struct wait_weights){.weight = weight,
					 .no_stack = label(functions, "[no stack]"),
					 .not_sampled = label(functions, "[not sampled]"),
					 .preempted = label(functions, "[preempted]"),
					 .runnable = label(functions, "[runnable]")};
	timeline_init(&weights->out, next);
}

static void add_slice_event(struct wait_weights *weights, enum event_kind kind, uint64_t time,
			    function_id function, size_t depth)
{
	timeline_add(&weights->out, (struct event){.time = time,
						   .function = function,
						   .depth = event_depth(depth),
						   .kind = (uint8_t)kind,
						   .flags = kind == EVENT_ENTER ? EVENT_IS_NO_CALL : 0});
}

/* Adds a weight under `frames`, which end in FUNCTION_NONE, on top of `depth` open slices. */
static void add_weight(struct wait_weights *weights, uint64_t time, size_t depth, const function_id *frames,
		       uint64_t weight, uint8_t flags)
{
	size_t count = 0;
	if (!weight)
		return;
	for (; frames[count]; count++)
		add_slice_event(weights, EVENT_ENTER, time, frames[count], depth + count);
	timeline_add(&weights->out, (struct event){.time = time,
						   .value = weight,
						   .depth = event_depth(depth + count),
						   .kind = EVENT_SAMPLE,
						   .flags = flags});
	while (count--)
		add_slice_event(weights, EVENT_LEAVE, time, frames[count], depth + count);
}

/* The same on an empty stack. */
static void add_weight_apart(struct wait_weights *weights, const struct weighed_thread *thread, uint64_t time,
			     const function_id *frames, uint64_t weight, uint8_t flags)
{
	if (!weight)
		return;
	for (size_t depth = thread->open.count; depth--;)
		add_slice_event(weights, EVENT_LEAVE, time, thread->open.at[depth], depth);
	add_weight(weights, time, 0, frames, weight, flags);
	for (size_t depth = 0; depth < thread->open.count; depth++)
		add_slice_event(weights, EVENT_ENTER, time, thread->open.at[depth], depth);
}

/* `cause` is FUNCTION_NONE for the time in which the thread was blocked. */
static void add_wait_part(struct wait_weights *weights, const struct weighed_thread *thread, uint64_t time,
			  function_id cause, uint64_t weight)
{
	const function_id apart[] = {weights->no_stack, FUNCTION_OFF_CPU, cause, FUNCTION_NONE};
	if (thread->has_stack)
		add_weight(weights, time, thread->open.count, apart + 2, weight, EVENT_IS_WAIT);
	else
		add_weight_apart(weights, thread, time, apart, weight, EVENT_IS_WAIT);
}

static void weigh_wait(struct wait_weights *weights, const struct weighed_thread *thread, uint64_t end)
{
	const struct thread *owner = weights->out.thread;
	uint64_t start = thread->time, woken = end;
	size_t index = thread_waits_before(owner, start);
	const struct wait *wait = index < owner->off_cpu.count ? &owner->off_cpu.at[index] : NULL;
	if (wait && wait->state == WAIT_PREEMPTED) {
		add_wait_part(weights, thread, start, weights->preempted, end - start);
		return;
	}
	if (wait && wait->woken)
		woken = MIN(MAX(wait->woken, start), end);
	if (!thread->has_stack && owner->recording->schedule.has_totals && wait && wait->state != WAIT_NEW)
		return; /* the totals have it, with its stack */
	weights->blocked_time += woken - start;
	weights->stackless_time += thread->has_stack ? 0 : woken - start;
	add_wait_part(weights, thread, start, FUNCTION_NONE, woken - start);
	add_wait_part(weights, thread, start, weights->runnable, end - woken);
}

static void weigh_traced_run(struct wait_weights *weights, struct weighed_thread *thread, uint64_t end)
{
	uint64_t weight = end - thread->time;
	if (weights->weight.is_shared) {
		parallelism_measure(&weights->parallelism, weights->out.thread->recording);
		thread->fraction += parallelism_share(&weights->parallelism, thread->time, end);
		weight = (uint64_t)thread->fraction;
		thread->fraction -= (double)weight;
	}
	add_weight(weights, thread->time, thread->open.count, &(function_id){FUNCTION_NONE}, weight, 0);
}

static void weigh_until(struct wait_weights *weights, struct weighed_thread *thread, uint64_t time,
			bool is_traced)
{
	if (!thread->open.count || time <= thread->time)
		return;
	bool is_waiting = vector_last(&thread->open) == FUNCTION_OFF_CPU;
	if (is_waiting && weights->weight.has_off_cpu)
		weigh_wait(weights, thread, time);
	else if (!is_waiting && is_traced && weights->weight.has_on_cpu)
		weigh_traced_run(weights, thread, time);
}

/* A sampled thread's time on a CPU comes in samples already. */
static void take_event(struct wait_weights *weights, struct weighed_thread *thread, const struct event *event,
		       const struct batch *batch, bool is_traced)
{
	if (!(event->flags & EVENT_FOLLOWS_CUT))
		weigh_until(weights, thread, event->time, is_traced);
	thread->time = event->time;
	if (event->kind == EVENT_ENTER) {
		thread->has_stack = thread->open.count && !(event->flags & EVENT_IS_INFERRED);
		vector_push(&thread->open, event->function);
	} else if (event->kind == EVENT_LEAVE) {
		thread->open.count--;
	}
	if (event->kind == EVENT_SAMPLE && event->flags & EVENT_HAS_NO_STACK)
		add_weight_apart(weights, thread, event->time,
				 (function_id[]){weights->not_sampled, FUNCTION_NONE}, event->value, 0);
	else if (event->kind < EVENT_STACK && !(event->kind == EVENT_SAMPLE && is_traced))
		timeline_pass_on(&weights->out, event, batch);
}

void wait_weights_add(struct wait_weights *weights, const struct batch *batch)
{
	vector_each (span, &batch->spans) {
		bool is_traced = recording_has_trace(span->thread->recording);
		vector_extend_to(&weights->threads, span->thread->index + 1);
		timeline_switch(&weights->out, span->thread);
		for (size_t i = span->first; i < span->first + span->count; i++)
			take_event(weights, &weights->threads.at[span->thread->index], &batch->events.at[i],
				   batch, is_traced);
	}
}

void wait_weights_finish(struct wait_weights *weights)
{
	timeline_flush(&weights->out);
	timeline_deinit(&weights->out);
	vector_each (thread, &weights->threads)
		vector_free(&thread->open);
	vector_free(&weights->threads);
	parallelism_free(&weights->parallelism);
}
