/* Samples that wait, with their stacks resolved, until no earlier one can come. */
#pragma once

#include "sample/events.h"
#include "timeline/event.h"

struct queued_sample {
	uint64_t time, period;
	const struct thread *thread;
	const struct event_role *role;
	uint64_t order; /* of arrival */
	int32_t cpu;
	bool is_untimed, is_total;
	bool has_wait;			    /* it has the stack of a wait that is selected */
	bool is_selected;		    /* itself; the wait may begin before the selected time */
	uint32_t first_function, depth;	    /* of its stack in the queue's functions, outermost first */
	const struct sampled_frame *frames; /* the addresses of that stack, if they are wanted */
	struct argument *arguments;	    /* from arguments_of_sample(), if it is shown as a mark */
};

/* A point in the order of time, and among samples of equal time in the order of arrival. */
struct queue_position {
	uint64_t time, order;
};

static inline bool queued_sample_is_due(const struct queued_sample *sample, struct queue_position limit)
{
	return sample->time < limit.time || (sample->time == limit.time && sample->order <= limit.order);
}

struct queued_functions {
	function_id *at;
	size_t count, capacity;
};

/* All zeros is an empty one. */
struct sample_queue {
	VECTOR(struct queued_sample) samples;
	struct queued_functions functions, spare;
	uint64_t added;
};

/* `stack` is innermost first. The caller may give the result a period and arguments. */
struct queued_sample *sample_queue_add(struct sample_queue *, const struct sample *,
				       const struct event_role *, const function_id *stack, size_t depth);

/* Moves the samples up to `limit` to the front, by thread and then time, and returns how many they are. */
size_t sample_queue_sort(struct sample_queue *, struct queue_position limit);

/* Drops the first `count`, whose arguments someone has taken over. */
void sample_queue_drop(struct sample_queue *, size_t count);
void sample_queue_free(struct sample_queue *);

static inline size_t sample_queue_size(const struct sample_queue *queue)
{
	return queue->samples.count * sizeof(struct queued_sample) +
	       queue->functions.count * sizeof(function_id);
}
