/* The kernel's records about threads, mappings and context switches. */
#pragma once

#include "input/perf/records.h"

/* Passes the record on to the builder. False if it is of another kind, or damaged.
 * What perf made up has no time, and gets `file_start`: it says how things stood when the file was begun. */
bool perf_sideband_read(struct builder *, const struct perf_record *, uint64_t file_start);

/* Tells from the path what kind of code a mapping holds, and passes it on. */
void perf_sideband_map(struct builder *, struct origin, struct mapped_file, bool is_kernel);
