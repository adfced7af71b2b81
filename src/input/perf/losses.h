/* What the kernel says that it did not record. */
#pragma once

#include "input/perf/records.h"

/* All zeros to begin with. */
struct perf_losses {
	uint64_t in_buffers;  /* told at the time */
	uint64_t in_total;    /* the same, as newer perf reads it from the counters at the end */
	uint64_t in_hardware; /* samples that the CPU could not tell apart */
	uint64_t throttlings;
};

/* False if the record is of another kind, or damaged. */
bool perf_losses_read(struct perf_losses *, const struct perf_record *);
void perf_losses_report(const struct perf_losses *, const struct recording *, uint64_t sample_count);
