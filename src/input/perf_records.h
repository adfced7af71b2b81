/* Steps through the records in the data section of a perf.data file. */
#pragma once

#include "base/buffer.h"
#include "input/perf_header.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;		       /* good until the next record is read */
	uint64_t offset;		       /* in the file */
	uint64_t payload_offset, payload_size; /* what follows an AUXTRACE record */
};

struct perf_records {
	const struct perf_header *header;
	struct warnings *warnings;
	uint64_t next;	      /* the offset of the next record */
	struct buffer window; /* the file from `window_offset` on */
	uint64_t window_offset;
	size_t read_size;
};

void perf_records_init(struct perf_records *, const struct perf_header *, struct warnings *);
void perf_records_deinit(struct perf_records *);

/* False at the end, and on failure, which sets the error. Damage is only warned of. */
bool perf_records_next(struct perf_records *, struct perf_record *, struct error *);
