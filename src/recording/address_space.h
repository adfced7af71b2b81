/* What one process had mapped, at any time between two execs. Nothing is ever unmapped, for perf
 * does not record that: a mapping lasts until a later one covers it. */
#pragma once

#include "base/range_index.h"
#include "recording/skip_links.h"
#include "symbols/program.h"

struct mapping {
	uint64_t start, end, offset;
	uint64_t time;
	struct program *program;
};

struct address_space;

/* An address space at one moment. Equal views give equal answers, so a view can be a cache's key. */
struct space_view {
	const struct address_space *space; /* NULL if nothing is known */
	size_t mapping_count;		   /* how many had been made */
};

struct address_space {
	uint32_t index;			 /* unique in the recording set */
	uint64_t since;			 /* the fork or exec that made it */
	struct space_view inherited;	 /* the parent's at the fork */
	struct address_space *previous;	 /* the one before the exec */
	VECTOR(struct mapping) mappings; /* in order of time */
	struct range_index *ranges;	 /* of the mappings; NULL if they are few */

	/* To search a long line of execs quickly. */
	const struct address_space *skip; /* `previous`, or one much earlier: see skip_links.h */
	uint32_t exec_count;
};

/* Once all mappings are there, and older spaces are indexed. */
void address_space_index(struct address_space *);
void address_space_free(struct address_space *);

/* `space` is the process's last address space. */
struct space_view space_view_at(const struct address_space *space, uint64_t time);

/* The time of the next mapping, which makes the view out of date; or UINT64_MAX. */
static inline uint64_t space_view_end(struct space_view view)
{
	bool has_next = view.space && view.mapping_count < view.space->mappings.count;
	return has_next ? view.space->mappings.at[view.mapping_count].time : UINT64_MAX;
}

/* A number that differs between views, and is never zero. */
static inline uint64_t space_view_key(struct space_view view)
{
	return view.space ? (uint64_t)(view.space->index + 1) << 32 | view.mapping_count : 1;
}

/* The mapping at `address`, or NULL. A trace's clock is coarse, so if nothing is mapped there yet, this
 * is the next mapping to be made there. If an exec has no time, what was mapped before it is searched too. */
const struct mapping *space_view_find(struct space_view, uint64_t address);

/* The address in the mapping's program. */
uint64_t mapping_program_address(const struct mapping *, uint64_t address);
