/* The kernel's records about threads, mappings and context switches. */
#pragma once

#include "input/perf_records.h"

/* Passes the record on to the builder. False if it is of another kind, or damaged. */
bool perf_sideband_read(struct builder *, const struct perf_events *, const struct perf_record *);
