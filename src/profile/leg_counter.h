/* Counts every range and taken branch of a trace.
 *
 * Nearly every leg follows a branch and ends in one. Those are counted in parallel, by their blocks. The
 * others are seen in order: a range that an interrupt, a system call or the end of a chunk suspends is kept
 * until its thread comes back to it, so the counts are as if the program had never been disturbed. */
#pragma once

#include "profile/profiles.h"
#include "pt/leg.h"

struct leg_table;
struct leg_thread;

struct leg_counter {
	struct leg_table *tables; /* by bench, and then two for the legs that are seen in order */
	size_t bench_count;
	struct leg_thread *threads;
	size_t thread_count;
	struct map gaps; /* by program */
};

void leg_counter_init(struct leg_counter *, size_t bench_count, size_t thread_count);
void leg_counter_deinit(struct leg_counter *);

/* The two halves of a leg_sink. */
void leg_counter_count(struct leg_counter *, size_t bench, const struct leg *, size_t count);
void leg_counter_join(struct leg_counter *, const struct thread *, const struct leg *, size_t count);

/* Ends the ranges that are still suspended, and adds all to the profiles. */
void leg_counter_finish(struct leg_counter *, const struct programs *, struct profiles *);

/* It ends in a branch that is the program's own doing, and not a change of privilege. */
static inline bool leg_branches(const struct leg *leg)
{
	return leg->ending == LEG_BRANCHES && leg->last->kind != BLOCK_FAR_CALL &&
	       leg->last->kind != BLOCK_FAR_RETURN;
}

static inline uint64_t block_branch_address(const struct block *block)
{
	return block->address + block->size - block->branch_size;
}
