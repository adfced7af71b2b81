/* Adds samples to the profiles: their branch stacks, or else their addresses. */
#pragma once

#include "pgo/address_resolver.h"

struct placed_branch {
	struct resolved_address from, to;
};

/* Set `resolver`, and leave the rest zero. */
struct sample_counter {
	struct address_resolver *resolver;
	uint64_t branch_stack_count, address_count, filtered_count;

	/* Scratch space. */
	VECTOR(struct placed_branch) branches;
	VECTOR(struct profile *) touched;
	struct context_sample context_sample;
};

/* Only the main event's addresses count: those of different events do not add up to anything. */
void sample_counter_take(struct sample_counter *, const struct sample *, bool is_main_event);
void sample_counter_free(struct sample_counter *);
