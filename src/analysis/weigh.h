/* How much weight an event adds to the slice that was innermost just before it. */
#pragma once

#include "analysis/settings.h"
#include "timeline/event.h"

/* Where an event has its weight. Hot loops are compiled once for each case. The weight "calls" is SCALE_NONE,
 * because a call counts for the slice that it enters. */
enum scale { SCALE_NONE, SCALE_TIME, SCALE_INSTRUCTIONS, SCALE_VALUES, SCALE_SAMPLES };

static inline enum scale scale_of(const struct output_settings *settings)
{
	switch (settings->weight) {
	case WEIGHT_TIME: return settings->has_calls ? SCALE_TIME : SCALE_VALUES;
	case WEIGHT_INSTRUCTIONS: return SCALE_INSTRUCTIONS;
	case WEIGHT_CALLS: return SCALE_NONE;
	case WEIGHT_SAMPLES: return SCALE_SAMPLES;
	default: return SCALE_VALUES;
	}
}

static ALWAYS_INLINE uint64_t weigh(enum scale scale, const struct event *event, uint64_t time_before)
{
	switch (scale) {
	case SCALE_TIME: return event->flags & EVENT_FOLLOWS_CUT ? 0 : event->time - time_before;
	case SCALE_INSTRUCTIONS:
		return event->kind <= EVENT_WORK && !(event->flags & EVENT_HAS_ARGUMENTS)
			       ? event->instructions
			       : 0;
	case SCALE_VALUES: return event->kind == EVENT_SAMPLE ? event->value : 0;
	case SCALE_SAMPLES: return event->kind == EVENT_SAMPLE;
	default: return 0;
	}
}
