#include "sample/overlay.h"

struct overlay_lane {
	const struct thread *thread;
	VECTOR(struct event) events;
	size_t taken;
	uint16_t depth; /* how many slices the thread has open */
};

static struct overlay_lane *lane_of(struct overlay *overlay, const struct thread *thread)
{
	vector_extend_to(&overlay->lanes, thread->index + 1);
	overlay->lanes.at[thread->index].thread = thread;
	return &overlay->lanes.at[thread->index];
}

static void collect(void *context, struct batch *batch)
{
	struct overlay *overlay = context;
	vector_each (span, &batch->spans) {
		struct overlay_lane *lane = lane_of(overlay, span->thread);
		for (size_t i = 0; i < span->count; i++) {
			vector_push(&lane->events, batch->events.at[span->first + i]);
			batch_adopt_arguments(&overlay->kept, &vector_last(&lane->events), batch);
		}
	}
}

struct batch_sink overlay_collector(struct overlay *overlay)
{
	return (struct batch_sink){collect, overlay};
}

static void lay_before(struct overlay *overlay, struct overlay_lane *lane, uint64_t time)
{
	while (lane->taken < lane->events.count &&
	       (lane->events.at[lane->taken].time < time || time == UINT64_MAX)) {
		struct event event = lane->events.at[lane->taken++];
		event.depth = lane->depth;
		timeline_pass_on(&overlay->merged, &event, &overlay->kept);
	}
}

static void merge(void *context, struct batch *batch)
{
	struct overlay *overlay = context;
	vector_each (span, &batch->spans) {
		struct overlay_lane *lane = lane_of(overlay, span->thread);
		timeline_switch(&overlay->merged, span->thread);
		for (size_t i = 0; i < span->count; i++) {
			struct event event = batch->events.at[span->first + i];
			lay_before(overlay, lane, event.time);
			timeline_pass_on(&overlay->merged, &event, batch);
			lane->depth = event_depth((size_t)event.depth + (event.kind == EVENT_ENTER));
		}
	}
}

struct batch_sink overlay_merger(struct overlay *overlay, struct batch_sink next)
{
	if (!overlay->lanes.count)
		return next;
	timeline_init(&overlay->merged, next);
	return (struct batch_sink){merge, overlay};
}

void overlay_finish(struct overlay *overlay)
{
	bool is_merging = overlay->merged.limit;
	vector_each (lane, &overlay->lanes) {
		if (is_merging && lane->thread) {
			timeline_switch(&overlay->merged, lane->thread);
			lay_before(overlay, lane, UINT64_MAX);
		}
		vector_free(&lane->events);
	}
	if (is_merging)
		timeline_flush(&overlay->merged);
	timeline_deinit(&overlay->merged);
	vector_free(&overlay->lanes);
	batch_free(&overlay->kept);
}
