/* Where control resumes after an exception or a longjmp. A cache serves one thread. */
#pragma once

#include "symbols/program.h"

/* A cache of call-site tables. All zeros is an empty one. */
struct landing_pads {
	struct map sites_by_table;
};

/* Where an exception lands that passes through the instruction at `address`, or 0. */
uint64_t landing_pad_for(struct landing_pads *, struct program *, uint64_t address);

/* Whether exceptions land at `address`, or a call of setjmp() returns there. */
bool is_landing_place(struct landing_pads *, struct program *, uint64_t address);
void landing_pads_free(struct landing_pads *);
