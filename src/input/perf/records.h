/* Steps through the records of perf.data files, compressed or not, and past any damage. */
#pragma once

#include "input/perf/inflater.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body; /* good until the next record is read */
	struct perf_header *header;
	const struct file *file;
	uint64_t offset; /* in the file; if it was compressed, that of the COMPRESSED record in which it ends
			  */
	bool was_compressed;
	uint64_t payload_offset, payload_size; /* what follows AUXTRACE or HEADER_TRACING_DATA */
	bool is_cut;			       /* the file ends within the payload */
};

/* The records of one file. In a --threads folder, the header is another file's. */
struct perf_part {
	struct perf_header *header;
	const struct file *file;
	uint64_t start, end;
};

static inline struct perf_part perf_part_of(struct perf_header *header)
{
	return (struct perf_part){header, header->file, header->data_start, header->data_end};
}

struct perf_records {
	const struct perf_part *part, *last_part;
	struct warnings *warnings; /* NULL to pass over damage quietly */
	uint64_t next;		   /* the offset of the next record */
	uint64_t search_start;	   /* where to look for a good record, if the next one is damaged */
	struct buffer window;	   /* the file from `window_offset` on */
	uint64_t window_offset;
	size_t read_size;
	struct perf_inflater inflater;
	uint64_t compressed_offset;
	uint64_t damage_count, first_damage, damaged_bytes; /* in this part */
};

/* One zstd stream runs through all the parts, of which there is at least one. */
void perf_records_init(struct perf_records *, const struct perf_part *, size_t count, struct warnings *);
void perf_records_deinit(struct perf_records *);

/* False at the end, and on failure, which sets the error. Damage is only warned of. */
bool perf_records_next(struct perf_records *, struct perf_record *, struct error *);

/* Like perf_records_next(), but it stays in the current part and does not unpack COMPRESSED records. */
bool perf_records_next_raw(struct perf_records *, struct perf_record *, struct error *);

/* The zstd data in a record; overrun if it is of another kind. */
struct cursor perf_record_compressed_bytes(const struct perf_record *);
