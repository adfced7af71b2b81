/* What a heap profile says of each allocation context: a call stack that allocated. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "recording/thread.h"

/* In the order of MemProf's raw format. Times are milliseconds, and densities are hundredths. */
enum allocation_field {
	ALLOC_COUNT,
	TOTAL_ACCESS_COUNT,
	MIN_ACCESS_COUNT,
	MAX_ACCESS_COUNT,
	TOTAL_SIZE,
	MIN_SIZE,
	MAX_SIZE,
	ALLOC_TIMESTAMP,
	DEALLOC_TIMESTAMP,
	TOTAL_LIFETIME,
	MIN_LIFETIME,
	MAX_LIFETIME,
	ALLOC_CPU_ID,
	DEALLOC_CPU_ID,
	NUM_MIGRATED_CPU,
	NUM_LIFETIME_OVERLAPS,
	NUM_SAME_ALLOC_CPU,
	NUM_SAME_DEALLOC_CPU,
	DATA_TYPE_ID,
	TOTAL_ACCESS_DENSITY,
	MIN_ACCESS_DENSITY,
	MAX_ACCESS_DENSITY,
	TOTAL_LIFETIME_ACCESS_DENSITY,
	MIN_LIFETIME_ACCESS_DENSITY,
	MAX_LIFETIME_ACCESS_DENSITY,
	ALLOCATION_FIELDS,
};

struct allocation_frame {
	struct program *program; /* NULL if it is in no mapping */
	uint64_t address;	 /* within the call instruction, in the program's terms if there is one */
	uint64_t address_in_run; /* the same in the context's process */
};

struct allocation_context {
	int32_t tid;			       /* where it was first seen */
	const struct allocation_frame *frames; /* innermost first */
	size_t frame_count;
	bool is_cut; /* by the runtime, before the outermost frame */
	uint64_t fields[ALLOCATION_FIELDS];
	VECTOR(uint64_t) histogram; /* accesses to each 8 bytes */
};

/* All zeros is an empty one. */
struct allocations {
	VECTOR(struct allocation_context) contexts; /* in order of arrival */
	struct map by_hash;
	struct arena arena;
};

/* Copies the context, or merges it into the one with the same frames, taking it for the later. */
void allocations_add(struct allocations *, const struct allocation_context *);
void allocations_free(struct allocations *);

/* As LLVM spells it. */
const char *allocation_field_name(enum allocation_field);
