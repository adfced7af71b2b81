/* What an event is called, and what it counts. */
#pragma once

#include "input/perf_events.h"

/* Where the file gives no name, one is made from the attribute, as in perf. Returns the catalog's index. */
uint32_t perf_event_add_to_catalog(const struct perf_event *, struct catalog *);
