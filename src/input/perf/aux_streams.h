/* Joins the pieces of trace in a perf.data file into streams without a break. */
#pragma once

#include "recording/builder.h"

enum { AUX_ALIGNMENT = 8 };

/* The payload of an AUXTRACE record, or the trace in a sample. */
struct aux_piece {
	const struct file *file;
	uint64_t file_offset, size;
	uint64_t position; /* how much the hardware had written to this buffer before it */
	uint64_t tsc_reference;
	uint64_t buffer;
	int32_t tid, cpu;
	size_t order;
	uint64_t repeated; /* how many of its first bytes the snapshot before holds too */
};

/* Trace was dropped at `position`, because the buffer was full. */
struct aux_loss {
	struct origin origin;
	uint64_t position;
};

struct aux_pieces {
	VECTOR(struct aux_piece) list;
	VECTOR(struct aux_loss) losses;
};

/* Adds the streams to the recording, whose trace settings must be filled in, and sets has_holes in those. */
void aux_streams_make(struct aux_pieces *, struct recording *);
