/* One raw profile of LLVM's MemProf: a header, the mapped code, a block of figures for each allocation
 * context, and last the contexts' stacks. A file may hold several in a row. */
#pragma once

#include "recording/allocations.h"

#define MEMPROF_MAGIC "\x81rforpm\xff"

enum { MEMPROF_MAGIC_SIZE = 8, MEMPROF_HEADER_SIZE = 48, MEMPROF_DEEPEST_STACK = 1024 };

struct memprof_header {
	uint64_t version, size;
	uint64_t segments_offset, blocks_offset, stacks_offset;
};

struct memprof_segment {
	uint64_t start, end;
	uint64_t base; /* how far its program was moved */
	struct build_id build_id;
	bool is_main;
	struct program *program; /* for the reader to fill in */
};

struct memprof_profile {
	uint64_t version;
	VECTOR(struct memprof_segment) segments; /* by start */
	VECTOR(struct cursor) stacks;
	struct map stacks_by_id; /* one more than the index */
	struct cursor blocks;
	uint64_t blocks_left;
	bool is_incomplete; /* some part was not what the header and the counts said */
};

/* False unless it has the magic and its parts are in order. */
bool memprof_header_parse(struct memprof_header *, const void *bytes, size_t size);

/* `bytes` may be fewer than the header says, and must outlive the profile. */
void memprof_profile_init(struct memprof_profile *, const struct memprof_header *, const void *bytes,
			  size_t size);
void memprof_profile_deinit(struct memprof_profile *);

/* Fills in the next context's fields and histogram. `*stack` gets its addresses, innermost first. */
bool memprof_profile_next(struct memprof_profile *, struct allocation_context *, struct cursor *stack);

/* NULL if there is none. */
struct memprof_segment *memprof_segment_at(const struct memprof_profile *, uint64_t address);
