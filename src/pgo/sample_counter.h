/* Adds samples to the profiles: their branch stacks, or else their addresses. */
#pragma once

#include "pgo/address_resolver.h"

struct resolved_branch {
	struct resolved_address from, to;
};

/* Set `resolver`, and leave the rest zero. */
struct sample_counter {
	struct address_resolver *resolver;
	uint64_t filtered_count; /* of the branch stacks that hold only some kinds of branch */

	/* Scratch space. */
	VECTOR(struct resolved_branch) branches;
	VECTOR(struct profile *) touched;
	struct context_sample context_sample;
};

enum sample_kind { SAMPLE_IS_UNUSED, SAMPLE_IS_PLAIN = 1 << 0, SAMPLE_HAS_BRANCHES = 1 << 1 };

/* Plain samples count only if they are of the main event, since a sum of different events means nothing. */
enum sample_kind sample_counter_take(struct sample_counter *, const struct sample *, bool is_main_event);
void sample_counter_free(struct sample_counter *);
