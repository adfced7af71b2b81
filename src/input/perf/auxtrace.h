/* The records about a hardware trace. They become a recording's trace settings and streams. */
#pragma once

#include "input/perf/aux_streams.h"
#include "input/perf/records.h"

/* All zeros to begin with. */
struct perf_aux {
	uint32_t kind;
	VECTOR(uint64_t) info;
	struct tsc_conversion conversion;
	struct aux_pieces pieces;
	bool has_samples;
	uint64_t partial_count;
	struct patches patches;
};

/* False if the record is of another kind, or damaged. */
bool perf_aux_read(struct perf_aux *, const struct perf_header *, const struct perf_record *);

/* The trace in a sample, which lies at `file_offset`. */
void perf_aux_add_sample(struct perf_aux *, const struct file *, struct origin, uint64_t file_offset,
			 uint64_t size);

/* Adds the trace to the builder's recording, and frees `aux`. */
void perf_aux_finish(struct perf_aux *aux, const struct perf_header *, struct builder *);
