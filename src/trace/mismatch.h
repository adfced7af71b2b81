/* The first place in a chunk where the trace does not fit the code, and how to tell a user of it. */
#pragma once

#include "base/buffer.h"
#include "trace/graph.h"

struct chunk_place;

struct mismatch {
	const struct block *block;  /* NULL if there was none */
	uint64_t address;	    /* of the block; 0 if control was nowhere */
	const uint8_t *packets_end; /* how far the chunk's bytes had been read */
	struct buffer description;
};

/* Fills in the description. `bytes` are the chunk's. `add_packets` shows the last packets of a range; it may
 * be NULL. */
void mismatch_describe(struct mismatch *, const struct chunk_place *, const struct decode_options *,
		       const uint8_t *bytes,
		       void (*add_packets)(struct buffer *, const uint8_t *start, const uint8_t *end));
