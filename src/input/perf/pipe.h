/* The form that `perf record -o -` writes, where records take the place of the header. */
#pragma once

#include "input/perf/records.h"

/* Reads the records of that kind that come before all others, and moves the start of the data past them. */
bool perf_pipe_read_header(struct perf_header *, struct error *);

/* Adds what the record says to its header. False if it is of another kind, or damaged. */
bool perf_pipe_read_record(const struct perf_record *, struct error *);
