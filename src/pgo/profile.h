/* The branches, ranges and samples that were counted in one program. Addresses are the linker's, as nm shows
 * them. */
#pragma once

#include "symbols/program.h"

#define OUTSIDE UINT64_MAX	 /* an address in another program */
#define NOWHERE (UINT64_MAX - 1) /* an address that the recording does not tell */

/* A taken branch, and the range of code that then ran straight, to the instruction at `end`.
 * `from` is NOWHERE if only the range is known, and `end` if only the branch is. */
struct step {
	uint64_t from, to, end;
	uint64_t count;
};

struct context_samples;

struct profile {
	uint32_t index;
	const char *path;	 /* of its file, as the user would name it to a compiler's tools */
	struct program *program; /* the first recorded program that is this build, or NULL */

	struct map branch_numbers; /* by (from, to), counting from 1 */
	struct map steps;	   /* by (branch number, end) */
	struct map mispredicts;	   /* by (from, to) */
	struct map addresses;	   /* of the samples that have no branches, by (address, 0) */
	uint64_t step_total, address_total;
	uint64_t lone_total;	  /* of the steps, the branches that were sampled alone, as by Arm SPE */
	uint64_t stackless_total; /* of the steps, those from samples without a call stack */
	uint64_t gap_total;	  /* how often the trace was lost in it */

	/* NULL unless some sample's call stack has a frame in the program. */
	const struct context_samples *context_samples;
};

void profile_add_step(struct profile *, struct step);
void profile_add_mispredict(struct profile *, uint64_t from, uint64_t to);
void profile_add_address(struct profile *, uint64_t address);
void profile_deinit(struct profile *);

/* Plain samples are used only in a profile that has no branches at all. */
static inline bool profile_has_only_addresses(const struct profile *profile)
{
	return !profile->step_total;
}

/* Branches that were sampled alone give no ranges, so the addresses of the samples must stand in for those.
 */
static inline bool profile_lacks_ranges(const struct profile *profile)
{
	return profile->step_total == profile->lone_total;
}

static inline bool is_inside(uint64_t address)
{
	return address < NOWHERE;
}

/* The lists below are sorted by address, and the caller's to free. */

struct steps {
	struct step *at;
	size_t count, capacity;
};

struct row {
	uint64_t first, second, count;
};

struct rows {
	struct row *at;
	size_t count, capacity;
};

struct steps profile_steps(const struct profile *);
struct rows profile_branches(const struct profile *);

/* Each is a range of one address. */
struct rows profile_addresses(const struct profile *);

/* Leaves out ranges that the code cannot have run. They appear where a branch stack has dropped an entry. */
struct rows profile_ranges(const struct profile *);

/* Empties a map of counts into rows. */
struct rows rows_take(struct map *counts);

/* The start of the page in which the first segment begins, or the first one with code. */
struct load_segment profile_first_page(const struct profile *, bool of_code);
