/* How Intel PT was set up, from the AUXTRACE_INFO record and the event's attribute. */
#pragma once

#include "input/perf/header.h"

/* `conversion` is that of the TIME_CONV record, or zeros. */
struct trace_settings perf_pt_settings(const uint64_t *fields, size_t count, struct tsc_conversion conversion,
				       const struct perf_header *);
