/* How a slicer writes events. It keeps them in order of time, with the marks that were held in their places.
 */
#pragma once

#include "sample/slicer.h"

static inline uint64_t later_by(uint64_t time, uint64_t duration)
{
	return time + MIN(duration, UINT64_MAX - time);
}

/* Shows the held marks up to `time`, inside `depth` slices. */
void slices_release_held(struct slicer *, struct slicing *, uint64_t time, size_t depth);

/* Returns the time for the next event: `time`, unless an event that is later has been written. */
static inline uint64_t slices_advance(struct slicer *slicer, struct slicing *slicing, uint64_t time)
{
	if (unlikely(slicer->held.count))
		slices_release_held(slicer, slicing, time, slicer->open_count);
	return slicer->now = MAX(slicer->now, time);
}

/* Written in place: timeline_add() would build the event on the stack, and stall on copying it. */
static inline struct event *slices_add_event(struct timeline *timeline, enum event_kind kind, uint64_t time,
					     function_id function, size_t depth)
{
	if (unlikely(timeline->next == timeline->limit))
		timeline_flush(timeline);
	struct event *event = timeline->next++;
	*event = (struct event){
		.time = time, .function = function, .depth = event_depth(depth), .kind = (uint8_t)kind};
	return event;
}

void slices_leave_down_to(struct slicer *, struct slicing *, size_t depth, uint64_t time);

/* Makes `stack` the open slices. The first `common` of them are the same as the slicer's. */
void slices_enter(struct slicer *, struct slicing *, const function_id *stack, size_t depth, size_t common,
		  uint64_t time);

/* Adds an [off-cpu] on top of the open slices. */
void slices_show_wait(struct slicer *, struct slicing *, const struct wait *, struct interval shown,
		      bool has_stack);
