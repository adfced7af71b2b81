#include "timeline/timeline.h"

void batch_sink_take(struct batch_sink sink, struct batch *batch)
{
	if (!sink.take)
		return;
	if (!sink.completes)
		batch_complete(batch);
	sink.take(sink.context, batch);
}

static void start_batch(struct timeline *timeline)
{
	struct batch *batch = &timeline->batch;
	batch_clear(batch);
	vector_reserve(&batch->events, BATCH_CAPACITY);
	timeline->next = batch->events.at;
	timeline->limit = batch->events.at + BATCH_CAPACITY;
}

void timeline_init(struct timeline *timeline, struct batch_sink sink)
{
	*timeline = (struct timeline){.sink = sink};
	start_batch(timeline);
}

void timeline_deinit(struct timeline *timeline)
{
	batch_free(&timeline->batch);
}

static void end_span(struct timeline *timeline)
{
	struct batch *batch = &timeline->batch;
	size_t first = batch->events.count;
	batch->events.count = (size_t)(timeline->next - batch->events.at);
	if (batch->events.count > first)
		vector_push(&batch->spans,
			    (struct span){timeline->thread, first, batch->events.count - first});
}

void timeline_switch(struct timeline *timeline, const struct thread *thread)
{
	if (thread != timeline->thread)
		end_span(timeline);
	timeline->thread = thread;
}

void timeline_flush(struct timeline *timeline)
{
	end_span(timeline);
	if (timeline->batch.events.count)
		batch_sink_take(timeline->sink, &timeline->batch);
	start_batch(timeline);
}

void timeline_add_shared(struct timeline *timeline, struct shared_events *events, size_t first, size_t count,
			 uint16_t depth)
{
	for (size_t end = first + count; first < end; first += count) {
		if (timeline->next == timeline->limit)
			timeline_flush(timeline);
		count = MIN(end - first, (size_t)(timeline->limit - timeline->next));
		size_t place = (size_t)(timeline->next - timeline->batch.events.at);
		vector_push(&timeline->batch.deferred,
			    (struct deferred_copy){events, first, count, place, depth});
		events->users++;
		timeline->next += count;
	}
}
