/* The first place in a chunk where the trace does not fit the code, and how to tell a user of it. */
#pragma once

#include "base/buffer.h"
#include "trace/graph.h"

struct chunk_place;

struct mismatch {
	const struct block *block; /* NULL if there was none */
	uint64_t address;	   /* of the block; 0 if control was nowhere */
	uint64_t position;	   /* in the stream, of the packet that showed it */
	struct buffer description;
};

/* Fills in the description. `last_packets` is for a verbose one, and may be NULL. */
void mismatch_describe(struct mismatch *, const struct chunk_place *, const struct decode_options *,
		       const char *last_packets);
