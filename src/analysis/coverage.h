/* Which of a program's lines, functions and branches ran, and which did not. All of its code is decoded,
 * since a trace shows only what ran. */
#pragma once

#include "analysis/line_costs.h"

/* In the order in which lcov lists them. */
enum coverage_kind { COVERED_FUNCTION, COVERED_BRANCH, COVERED_LINE };

struct coverage_item {
	enum coverage_kind kind;
	struct source_line line;
	uint64_t runs;
	uint64_t times_taken; /* of a branch */
	const char *name;     /* of a function, as the symbol table has it */
	size_t order;
};

/* All zeros is an empty one. */
struct coverage {
	VECTOR(struct coverage_item) items; /* once finished, by file, kind and line */
	VECTOR(struct program *) programs;
	struct map lines; /* by source and number, an index into `items` from 1 */
};

/* The sites are finished. */
void coverage_add(struct coverage *, struct program *, const struct sites *, struct sources *);
void coverage_finish(struct coverage *);
void coverage_free(struct coverage *);

/* How often a line ran. */
uint64_t coverage_line_runs(const struct coverage *, struct source_line);
