#include "input/perf_data.h"

#include "input/perf_run.h"

bool perf_data_read(struct catalog *catalog, const struct file *file, struct error *error)
{
	struct perf_header *header = NEW(struct perf_header);
	if (!perf_header_read(header, file, catalog->warnings, error)) {
		perf_header_free(header);
		free(header);
		return false;
	}
	struct perf_run *run = NEW(struct perf_run);
	vector_push(&run->headers, header);
	vector_extend_to(&run->lanes, 1);
	vector_push(&run->lanes.at->parts, perf_part_of(header));
	return perf_run_index(run, catalog, error);
}
