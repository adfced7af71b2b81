/* What the kernel says that it did not record. */
#pragma once

#include "input/perf/records.h"

/* All zeros to begin with. */
struct perf_losses {
	uint64_t in_buffers; /* from LOST records */
	uint64_t in_total;   /* the same losses, which newer perf also reads from the counters when it ends */
	uint64_t in_hardware; /* precise samples that the CPU could not assign to one event */
	uint64_t throttlings;
	uint64_t trace_errors; /* that perf inject met */
};

/* False if the record is of another kind, or damaged. */
bool perf_losses_read(struct perf_losses *, const struct perf_record *);
void perf_losses_report(const struct perf_losses *, const struct recording *, uint64_t sample_count);
