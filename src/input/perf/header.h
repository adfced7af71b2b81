/* What a perf.data file says about itself, around its records: its events and its features. */
#pragma once

#include "base/buffer.h"
#include "input/perf/command_line.h"
#include "input/perf/events.h"

struct listed_build_id {
	char *path;
	struct build_id id;
	bool is_of_guest;
	int32_t guest_pid;
};

/* What indexing found among a file's records. Times are 0 if there is no sample. */
struct perf_contents {
	uint64_t sample_count, first_sample, last_sample;
	uint64_t longest_pause; /* between two samples */
	bool has_exec, has_exit, has_loss;
};

struct perf_header {
	const struct file *file;
	bool swapped;
	uint64_t data_start, data_end;
	struct perf_events events;
	VECTOR(struct listed_build_id) build_ids;
	bool is_pipe;
	bool is_in_folder; /* of perf record --threads, where other files hold most records */
	struct perf_contents contents;

	/* From the features; what is unknown is zero. */
	char *cpu_id; /* "GenuineIntel,6,94,3" */
	char *host, *release, *architecture;
	struct perf_command_line command;
	bool is_from_perf_stat;
	unsigned branch_capacity; /* how many branches the CPU's LBR holds */
	struct buffer tracing_data;
	struct simpleperf *simpleperf; /* NULL unless that wrote the file */
};

bool is_perf_data(struct cursor start);

/* perf_header_free() follows, whatever the result. */
bool perf_header_read(struct perf_header *, const struct file *, struct warnings *, struct error *);
void perf_header_free(struct perf_header *);
