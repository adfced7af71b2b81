/* What Android's simpleperf adds to perf.data: the symbols of each file that was sampled, and records of its
 * own. */
#pragma once

#include "input/perf/records.h"
#include "recording/builder.h"

/* The readers of the feature sections, in the old form and in the one of protocol buffers. */
void simpleperf_read_files(struct perf_header *, struct cursor *);
void simpleperf_read_files2(struct perf_header *, struct cursor *);

/* Notes that simpleperf wrote the file, which may have no tables. */
struct simpleperf *simpleperf_of(struct perf_header *);
void simpleperf_free(struct simpleperf *);

/* Adds to a mapping of the file's what the tables say. False if they say nothing of it. */
bool simpleperf_describe(struct simpleperf *, uint32_t protection, struct mapped_file *);

/* False if the record is not one of simpleperf's, or damaged. */
bool simpleperf_read_record(struct recording *, const struct perf_record *);
