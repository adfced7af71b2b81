#include "sample/overlay.h"

struct overlay_thread {
	const struct thread *thread;
	VECTOR(struct event) events;
	size_t taken;
	uint16_t depth; /* how many slices the thread has open */
};

static struct overlay_thread *samples_of(struct overlay *overlay, const struct thread *thread)
{
	vector_extend_to(&overlay->threads, thread->index + 1);
	overlay->threads.at[thread->index].thread = thread;
	return &overlay->threads.at[thread->index];
}

static void collect(void *context, struct batch *batch)
{
	struct overlay *overlay = context;
	vector_each (span, &batch->spans) {
		struct overlay_thread *samples = samples_of(overlay, span->thread);
		for (size_t i = 0; i < span->count; i++) {
			vector_push(&samples->events, batch->events.at[span->first + i]);
			batch_adopt_arguments(&overlay->kept, &vector_last(&samples->events), batch);
		}
	}
}

struct batch_sink overlay_collector(struct overlay *overlay)
{
	return (struct batch_sink){collect, overlay};
}

static void add_samples_before(struct overlay *overlay, struct overlay_thread *samples, uint64_t time)
{
	while (samples->taken < samples->events.count &&
	       (samples->events.at[samples->taken].time < time || time == UINT64_MAX)) {
		struct event event = samples->events.at[samples->taken++];
		event.depth = samples->depth;
		timeline_pass_on(&overlay->merged, &event, &overlay->kept);
	}
}

static void merge(void *context, struct batch *batch)
{
	struct overlay *overlay = context;
	vector_each (span, &batch->spans) {
		struct overlay_thread *samples = samples_of(overlay, span->thread);
		timeline_switch(&overlay->merged, span->thread);
		for (size_t i = 0; i < span->count; i++) {
			struct event event = batch->events.at[span->first + i];
			add_samples_before(overlay, samples, event.time);
			timeline_pass_on(&overlay->merged, &event, batch);
			samples->depth = event_depth((size_t)event.depth + (event.kind == EVENT_ENTER));
		}
	}
}

struct batch_sink overlay_merger(struct overlay *overlay, struct batch_sink next)
{
	if (!overlay->threads.count)
		return next;
	timeline_init(&overlay->merged, next);
	return (struct batch_sink){merge, overlay};
}

void overlay_finish(struct overlay *overlay)
{
	bool is_merging = overlay->merged.limit;
	vector_each (samples, &overlay->threads) {
		if (is_merging && samples->thread) {
			timeline_switch(&overlay->merged, samples->thread);
			add_samples_before(overlay, samples, UINT64_MAX);
		}
		vector_free(&samples->events);
	}
	if (is_merging)
		timeline_flush(&overlay->merged);
	timeline_deinit(&overlay->merged);
	vector_free(&overlay->threads);
	batch_free(&overlay->kept);
}
