/* The records about a hardware trace. They become a recording's trace settings and streams. */
#pragma once

#include "input/perf_records.h"

struct aux_piece;
struct aux_loss;

/* All zeros to begin with. */
struct perf_aux {
	uint32_t kind;
	VECTOR(uint64_t) info;
	struct tsc_conversion conversion;
	VECTOR(struct aux_piece) pieces;
	VECTOR(struct aux_loss) losses;
};

/* False if the record is of another kind, or damaged. */
bool perf_aux_read(struct perf_aux *, const struct perf_header *, const struct perf_record *);

/* Adds the trace to the builder's recording, and frees `aux`. */
void perf_aux_finish(struct perf_aux *aux, const struct perf_header *, struct builder *);
