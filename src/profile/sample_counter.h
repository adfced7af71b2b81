/* Adds samples to the profiles: their branch stacks, or else their addresses. */
#pragma once

#include "profile/spots.h"

struct placed_branch {
	struct spot from, to;
};

/* Set `spots`, and leave the rest zero. */
struct sample_counter {
	struct spots *spots;
	uint64_t branch_stack_count, address_count, filtered_count;

	/* Scratch space. */
	VECTOR(struct placed_branch) branches;
	VECTOR(struct profile *) touched;
	struct trail trail;
};

/* Only the main event's addresses count: those of different events do not add up to anything. */
void sample_counter_take(struct sample_counter *, const struct sample *, bool is_main_event);
void sample_counter_free(struct sample_counter *);
