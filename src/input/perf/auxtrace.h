/* The records about a hardware trace. They become a recording's trace settings and streams. */
#pragma once

#include "input/perf/aux_events.h"
#include "input/perf/aux_fragments.h"
#include "input/perf/etm_settings.h"
#include "input/perf/records.h"

/* All zeros to begin with. */
struct perf_aux {
	uint32_t kind;
	VECTOR(uint64_t) info;
	struct tsc_conversion conversion;
	struct aux_pieces pieces;
	struct aux_reports reports; /* of the formats that start afresh with each */
	struct etm_setup etm;
	struct aux_fragments spe; /* which perf_aux_finish() leaves to the caller */
	struct aux_events events; /* likewise */
	bool has_samples;
	uint64_t partial_count;
	struct patches patches;
};

/* False if the record is of another kind, or damaged. */
bool perf_aux_read(struct perf_aux *, const struct perf_header *, const struct perf_record *);

/* Takes the body of a TEXT_POKE record. False if it is damaged. */
bool perf_patch_read(struct patches *, const struct perf_events *, struct cursor *body);

/* The trace in a sample, which lies at `file_offset`. */
void perf_aux_add_sample(struct perf_aux *, const struct file *, struct origin, uint64_t file_offset,
			 uint64_t size);

/* Adds the trace to the builder's recording, and frees `aux` but for its SPE and its events. */
void perf_aux_finish(struct perf_aux *aux, const struct perf_header *, struct builder *, struct error *);
