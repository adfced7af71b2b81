/* The fields of tracepoints and probes, from the formats that perf copies into its file. Without
 * libtraceevent no event has any. */
#pragma once

#include "input/perf/header.h"

struct sample_fields {
	struct sample_field *at;
	size_t count, capacity;
	struct buffer texts;
};

/* Gives each tracepoint its fields, and its name if it lacks one. */
void perf_tracepoints_describe(struct perf_header *, struct recording_set *);

/* Replaces `fields` with those in a sample's raw data. */
void perf_tracepoint_read(const struct perf_event *, struct cursor raw, struct sample_fields *fields);
