/* The kernel's records about threads, mappings and context switches. */
#pragma once

#include "input/perf/records.h"
#include "input/untimed_clock.h"

/* What stands in for the time of a record that has none. */
struct missing_time {
	uint64_t
		of_synthesized; /* perf describes what is there already when a file begins, or when it ends */
	const struct untimed_clock *clock; /* NULL if the samples have times */
};

/* Passes the record on to the builder. False if it is of another kind, or damaged. */
bool perf_sideband_read(struct builder *, const struct perf_record *, struct missing_time);

/* The same for the builder of a guest, on one of its CPUs or NO_CPU. */
bool perf_sideband_read_of_guest(struct builder *, const struct perf_record *, int32_t vcpu);

/* Tells from the path what kind of code a mapping holds, and passes it on. */
void perf_sideband_map(struct builder *, struct origin, struct mapped_file, bool is_kernel);
