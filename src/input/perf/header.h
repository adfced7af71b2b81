/* What a perf.data file says about itself, around its records: its events and its features. */
#pragma once

#include "base/buffer.h"
#include "input/perf/events.h"

struct listed_build_id {
	char *path;
	struct build_id id;
};

struct perf_header {
	const struct file *file;
	bool swapped;
	uint64_t data_start, data_end;
	struct perf_events events;
	VECTOR(struct listed_build_id) build_ids;
	bool is_pipe, heads_folder;

	/* From the features; what is unknown is zero. */
	char *cpu_id; /* "GenuineIntel,6,94,3" */
	char *host, *release, *architecture;
	uint64_t command_hash;
	bool switches_output; /* by its command line */
	unsigned branch_capacity;
	struct buffer tracing_data;
};

bool is_perf_data(struct cursor start);

/* perf_header_free() follows, whatever the result. */
bool perf_header_read(struct perf_header *, const struct file *, struct warnings *, struct error *);
void perf_header_free(struct perf_header *);
