/* Writes scheduling as the ftrace events from which Perfetto makes its CPU tracks and thread states. */
#pragma once

#include "output/destination.h"
#include "timeline/overview.h"

/* Also ends the threads that the trace lists, by their index, and that have exited. */
void perfetto_write_sched(const struct overview *, const bool *is_listed, uint64_t start_time,
			  struct destination *);
