/* What an event is called, and what it counts. */
#pragma once

#include "input/perf/events.h"

/* Where the file gives no name, one is made from the attribute, as in perf. Returns the recording set's
 * index. */
uint32_t perf_event_add_to_set(const struct perf_event *, struct recording_set *);
