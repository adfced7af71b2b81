/* What an event is called, and what it counts. */
#pragma once

#include "input/perf/events.h"

/* Adds the events that have samples, and sets their index_in_set. Where the file gives no name, one is made
 * from the attribute, as in perf. */
void perf_events_add_to_set(struct perf_events *, struct recording_set *);
