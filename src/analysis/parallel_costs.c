#include "analysis/parallel_costs.h"

#include "analysis/weigh.h"
#include "base/ordered_queue.h"

/* Each table has its own histograms of durations, so there are no more than it takes to keep up. */
enum { TABLES = 4, FEWEST_EVENTS = 16 };

/* Events of a batch that leave the stack as they found it, with no call unfinished. */
struct whole_calls {
	size_t start, end;
	uint64_t weight;
	bool is_skipped; /* by the main table */
};

/* An open slice: where it was entered, and where a call last returned to it. Both are just past the event. */
struct level {
	uint32_t start, end;
};

struct costs_worker {
	VECTOR(struct whole_calls) found; /* in the batch, in order */
	VECTOR(struct level) levels;
	struct function_ids
		stacks; /* for each span in which anything was found: a depth, and so many functions */
};

struct parallel_costs {
	struct function_costs *main;
	struct ticket_lock ticket_lock; /* for the main table */
	struct {
		pthread_mutex_t lock;
		struct function_costs costs;
	} tables[TABLES];
	VECTOR(struct costs_worker) workers;
};

struct parallel_costs *parallel_costs_new(struct function_costs *costs, size_t worker_count)
{
	struct parallel_costs *parallel = NEW(struct parallel_costs);
	parallel->main = costs;
	ticket_lock_init(&parallel->ticket_lock);
	for (size_t i = 0; i < TABLES; i++) {
		pthread_mutex_init(&parallel->tables[i].lock, NULL);
		function_costs_init(&parallel->tables[i].costs, costs->functions, costs->settings);
	}
	vector_extend_to(&parallel->workers, worker_count);
	return parallel;
}

static void keep_levels(struct costs_worker *worker, size_t count)
{
	for (const struct level *level = worker->levels.at + 1; count--; level++)
		if (level->end - level->start >= FEWEST_EVENTS)
			vector_push(&worker->found, (struct whole_calls){level->start, level->end});
}

/* A branch on the kind of event could not be predicted, so level 0 takes the writes that are not wanted. It
 * is also where the search stands while a call may be unfinished. */
static void find_in_span(struct costs_worker *worker, const struct event *events, const struct span *span)
{
	vector_extend_to(&worker->levels, span->count + 2);
	struct level *levels = worker->levels.at;
	size_t level = 0;
	for (uint32_t next = (uint32_t)span->first, end = next + (uint32_t)span->count; next < end;) {
		const struct event *event = &events[next++];
		size_t enters = event->kind == EVENT_ENTER;
		if (likely(event->kind <= EVENT_LEAVE) && likely(level + 2 * enters > 1)) {
			level += 2 * enters - 1;
			levels[level & -enters].start = next;
			levels[event->flags & EVENT_IS_NO_RETURN && !enters ? 0 : level].end = next;
		} else if (event->kind == EVENT_LEAVE || event->kind == EVENT_SUSPEND ||
			   event->kind == EVENT_RESUME) {
			keep_levels(worker, level);
			level = event->kind == EVENT_LEAVE && !(event->flags & EVENT_IS_NO_RETURN);
			levels[level] = (struct level){next, next};
		}
	}
	keep_levels(worker, level);
}

static ALWAYS_INLINE uint64_t weigh_calls(enum scale scale, const struct event *event,
					  const struct event *end)
{
	uint64_t weight = 0;
	for (; event < end; event++)
		weight += scale == SCALE_NONE
				  ? event->kind == EVENT_ENTER && !(event->flags & EVENT_IS_NO_CALL)
				  : weigh(scale, event, event[-1].time);
	return weight;
}

static void find_whole_calls(struct costs_worker *worker, const struct batch *batch, enum scale scale)
{
	const struct event *events = batch->events.at;
	worker->found.count = 0;
	vector_reserve(&worker->found, 1);
	vector_each (span, &batch->spans)
		find_in_span(worker, events, span);
	vector_each (calls, &worker->found)
		calls->weight = scale == SCALE_TIME
					? weigh_calls(SCALE_TIME, events + calls->start, events + calls->end)
					: weigh_calls(scale, events + calls->start, events + calls->end);
}

static bool lies_in(const struct costs_worker *worker, const struct whole_calls *calls,
		    const struct span *span)
{
	return calls < worker->found.at + worker->found.count && calls->start < span->first + span->count;
}

static void add_rest(struct function_costs *costs, struct costs_worker *worker, const struct batch *batch)
{
	const struct event *events = batch->events.at;
	struct whole_calls *calls = worker->found.at;
	worker->stacks.count = 0;
	vector_each (span, &batch->spans) {
		size_t done = span->first;
		struct cost_stack *stack = function_costs_switch(costs, span->thread->index);
		/* A very deep stack would take longer to copy than the span to add. */
		bool may_skip =
			lies_in(worker, calls, span) && cost_stack_list(stack, span->count, &worker->stacks);
		for (; lies_in(worker, calls, span); calls++) {
			function_costs_add_events(costs, stack, events + done, calls->start - done);
			calls->is_skipped = may_skip && cost_stack_skip(stack, events[calls->end - 1].time,
									calls->weight);
			done = calls->is_skipped ? calls->end : calls->start;
		}
		function_costs_add_events(costs, stack, events + done, span->first + span->count - done);
	}
}

static void pass_events(struct function_costs *costs, struct cost_stack *stack, const struct event *event,
			const struct event *end)
{
	for (; event < end; event++) {
		if (event->kind == EVENT_ENTER)
			function_costs_enter_uncounted(costs, stack, event->function);
		else if (event->kind == EVENT_LEAVE)
			cost_stack_leave_uncounted(stack, 1);
	}
}

static void add_whole_calls(struct function_costs *costs, const struct costs_worker *worker,
			    const struct batch *batch)
{
	const struct event *events = batch->events.at;
	const struct whole_calls *calls = worker->found.at;
	const function_id *listed = worker->stacks.at;
	struct cost_stack *stack = function_costs_switch(costs, 0);
	vector_each (span, &batch->spans) {
		for (size_t depth = lies_in(worker, calls, span) ? *listed++ : 0; depth--;)
			function_costs_enter_uncounted(costs, stack, *listed++);
		for (size_t done = span->first; lies_in(worker, calls, span); done = calls++->end) {
			pass_events(costs, stack, events + done, events + calls->start);
			if (calls->is_skipped && cost_stack_skip(stack, events[calls->start - 1].time, 0))
				function_costs_add_events(costs, stack, events + calls->start,
							  calls->end - calls->start);
		}
		cost_stack_leave_uncounted(stack, SIZE_MAX);
	}
}

void parallel_costs_add(struct parallel_costs *parallel, const struct batch *batch, size_t number,
			size_t worker_index)
{
	struct costs_worker *worker = &parallel->workers.at[worker_index];
	__auto_type table = &parallel->tables[number % TABLES];
	find_whole_calls(worker, batch, scale_of(parallel->main->settings));
	ticket_lock_enter(&parallel->ticket_lock, number);
	add_rest(parallel->main, worker, batch);
	ticket_lock_leave(&parallel->ticket_lock);
	pthread_mutex_lock(&table->lock);
	add_whole_calls(&table->costs, worker, batch);
	pthread_mutex_unlock(&table->lock);
}

void parallel_costs_finish(struct parallel_costs *parallel)
{
	if (!parallel)
		return;
	for (size_t i = 0; i < TABLES; i++) {
		function_costs_add_table(parallel->main, &parallel->tables[i].costs);
		function_costs_deinit(&parallel->tables[i].costs);
		pthread_mutex_destroy(&parallel->tables[i].lock);
	}
	vector_each (worker, &parallel->workers) {
		vector_free(&worker->found);
		vector_free(&worker->levels);
		vector_free(&worker->stacks);
	}
	vector_free(&parallel->workers);
	ticket_lock_deinit(&parallel->ticket_lock);
	free(parallel);
}
