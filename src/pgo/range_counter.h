/* Counts every range and taken branch of a trace.
 *
 * Nearly every branch range follows a branch and ends in one. Those are counted in parallel, by their blocks.
 * The others are seen in order: a range that an interrupt, a system call or the end of a chunk suspends is
 * kept until its thread comes back to it, so the counts are as if the program had never been disturbed. */
#pragma once

#include "pgo/profiles.h"
#include "trace/branch_range.h"

struct range_table;
struct range_thread;

struct range_counter {
	struct range_table *tables; /* by worker, and then two for the branch ranges that are seen in order */
	size_t worker_count;
	struct range_thread *threads;
	size_t thread_count;
	struct map gaps; /* by program */
};

void range_counter_init(struct range_counter *, size_t worker_count, size_t thread_count);
void range_counter_deinit(struct range_counter *);

/* The two callbacks of a range_sink. */
void range_counter_count(struct range_counter *, size_t worker, const struct branch_range *, size_t count);
void range_counter_join(struct range_counter *, const struct thread *, const struct branch_range *,
			size_t count);

/* Ends the ranges that are still suspended, and adds all to the profiles. */
void range_counter_finish(struct range_counter *, const struct programs *, struct profiles *);

/* Whether it ends in an ordinary branch, and not in a system call, an interrupt or a return from one. */
static inline bool range_ends_in_branch(const struct branch_range *range)
{
	return range->ending == RANGE_ENDS_IN_BRANCH && range->last->kind != BLOCK_FAR_CALL &&
	       range->last->kind != BLOCK_FAR_RETURN;
}

static inline uint64_t block_branch_address(const struct block *block)
{
	return block->address + block->size - block->branch_size;
}
