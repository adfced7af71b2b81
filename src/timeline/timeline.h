/* Packs the events of all threads into batches, and hands each over when it is full. */
#pragma once

#include "timeline/shared_events.h"

enum { BATCH_CAPACITY = 1 << 13 };

/* `take` may keep the batch's contents, by swapping them for those of a batch that it is done with. */
struct batch_sink {
	void (*take)(void *context, struct batch *); /* or NULL, to drop the events */
	void *context;
	bool completes; /* it calls batch_complete() itself, before it reads any event */
};

void batch_sink_take(struct batch_sink, struct batch *);

struct timeline {
	struct event *next, *limit; /* the room in the batch, which hot loops fill themselves */
	const struct thread *thread;
	struct batch batch;
	struct batch_sink sink;
};

void timeline_init(struct timeline *, struct batch_sink);
void timeline_deinit(struct timeline *);

/* The events that follow are this thread's. */
void timeline_switch(struct timeline *, const struct thread *);

/* Hands over what there is. */
void timeline_flush(struct timeline *);

/* The result is good until the next event is added; arguments go to `batch`. */
static inline struct event *timeline_add(struct timeline *timeline, struct event event)
{
	if (unlikely(timeline->next == timeline->limit))
		timeline_flush(timeline);
	*timeline->next = event;
	return timeline->next++;
}

/* As timeline_add() for each of these, with `depth` added to theirs. */
void timeline_add_shared(struct timeline *, struct shared_events *, size_t first, size_t count,
			 uint16_t depth);

/* For filters, which pack what they let through into a timeline of their own. */
static inline struct event *timeline_pass_on(struct timeline *timeline, const struct event *event,
					     const struct batch *from)
{
	struct event *copy = timeline_add(timeline, *event);
	batch_adopt_arguments(&timeline->batch, copy, from);
	return copy;
}
