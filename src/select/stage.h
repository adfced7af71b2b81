/* What the filters share. Each takes batches, and packs what it lets through into a timeline of its own. */
#pragma once

#include "stack/timeline.h"

/* A further event_flag: the time since the thread's last event was not selected, and weighs nothing. */
enum { EVENT_FOLLOWS_CUT = 1 << 7 };

static inline unsigned event_gap_cause(const struct event *event)
{
	return (event->flags & (EVENT_FOLLOWS_CUT - 1U)) >> EVENT_CAUSE_SHIFT;
}

/* Gives `event`, whose notes lie in `from`, a copy of them in `to`. */
void copy_notes(struct batch *to, struct event *, const struct batch *from);

static inline struct event *pass_on(struct timeline *out, const struct event *event, const struct batch *from)
{
	struct event *copy = timeline_add(out, *event);
	if (unlikely(event->flags & EVENT_HAS_NOTES))
		copy_notes(&out->batch, copy, from);
	return copy;
}

/* The same event without its instructions, cycles or notes. */
static inline struct event bare_event(struct event event, unsigned more_flags)
{
	event.value = 0;
	event.flags = (uint8_t)((event.flags & ~(unsigned)EVENT_HAS_NOTES) | more_flags);
	return event;
}
