/* The first place in a chunk where the trace does not fit the code, and how to tell a user of it. */
#pragma once

#include "base/buffer.h"
#include "trace/graph.h"

struct chunk_place;

struct fault {
	const struct block *block; /* NULL if there was no fault */
	uint64_t address;	   /* of the block; 0 if control was nowhere */
	const uint8_t *packets_end;
	struct buffer description;
};

/* Fills in the description. `bytes` are the chunk's. */
void fault_describe(struct fault *, const struct chunk_place *, struct block_cache *, const uint8_t *bytes);
