/* Counts how often each block ran and for how long, on one worker. A block's time is known only at the next
 * timestamp, so the flow notes the blocks in a log, which is added up then. */
#pragma once

#include "base/vector.h"
#include "recording/code.h"
#include "trace/block.h"

/* Where blocks are counted, each is made as one of these. */
struct counted_block {
	struct code_range *range;
	size_t number; /* among all of the graph's */
	struct block block;
};

static inline const struct counted_block *counted_block_of(const struct block *block)
{
	return (const struct counted_block *)((const char *)block - offsetof(struct counted_block, block));
}

/* A block's address, plus 1 if it ended in a taken branch. */
typedef const char *logged_block;

static inline logged_block log_entry(const struct block *block, bool branches)
{
	return (const char *)block + branches;
}

struct block_count {
	const struct counted_block *block; /* NULL if it has not run */
	uint64_t runs[2];		   /* by FALL_THROUGH and TAKEN */
	uint64_t time;
};

/* All zeros is an empty one. */
struct block_counter {
	VECTOR(logged_block) log;
	VECTOR(struct block_count) counts; /* by block number */
	const _Atomic size_t *block_count; /* the graph's */
	const uint64_t *instructions;	   /* the flow's count */
	uint64_t log_start;		   /* what that was when the log was empty */
	uint64_t time_left;		   /* of a block that had not ended at the last timestamp */
};

/* Begins a chunk. */
void block_counter_start(struct block_counter *, const uint64_t *instructions,
			 const _Atomic size_t *block_count);
void block_counter_free(struct block_counter *);

/* The code that ran between two timestamps. */
struct timed_code {
	uint64_t start; /* the count of instructions at the first */
	int64_t instructions;
	double each;   /* nanoseconds an instruction */
	uint64_t time; /* in all, without pauses */
};

/* Adds the log up, and empties it. */
void block_counter_add_log(struct block_counter *, struct timed_code);

/* Appends the counts, without those of hidden stubs, and starts them again. `counts` may be NULL. */
void block_counter_take(struct block_counter *, struct code_counts *counts);
