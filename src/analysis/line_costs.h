/* Adds the costs of instructions up by source line. */
#pragma once

#include "analysis/code_costs.h"
#include "symbols/dwarf/inlines.h"
#include "symbols/hidden.h"
#include "symbols/source_text.h"

struct source_line {
	struct source_text *source; /* NULL if it is not known */
	unsigned number;	    /* 0 if the compiler gave the code no one line */
};

/* Code that has no line makes one row for each function. Frames such as [syscall] and [off-cpu] have rows of
 * their own, at the lines that led to them. */
struct line_cost {
	struct source_line line;
	struct cost cost;
	const struct site *heaviest;
	size_t order;	/* of its first site */
	bool is_origin; /* it is the row of such a frame */
};

/* All zeros is an empty one. */
struct line_costs {
	VECTOR(struct line_cost) rows; /* heaviest first */
};

/* Says which line an address counts for. */
struct line_finder {
	struct sources sources;
	struct hidden_functions *hidden; /* NULL if none is; the code of an inlined one counts for its call */
};

/* As program_inlined_positions(), without the inlined functions that are hidden. */
void line_finder_frames(struct line_finder *, struct program *, uint64_t address, struct inlined_chain *,
			struct source_position positions[DEEPEST_INLINING + 1]);

/* `program` may be NULL. */
struct source_line line_finder_line(struct line_finder *, struct program *, uint64_t address);

/* The costs of the code are finished. */
void line_costs_add_up(struct line_costs *, const struct code_costs *, struct line_finder *);
void line_costs_free(struct line_costs *);
