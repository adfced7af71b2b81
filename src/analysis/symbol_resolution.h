/* How much of a recording each program accounts for, and how much has no name. */
#pragma once

#include "recording/stats.h"
#include "symbols/program.h"

struct program_share {
	const struct program *program;
	double percent, unresolved_percent; /* both of the whole */
};

struct symbol_resolution {
	VECTOR(struct program_share) programs; /* those that were needed, heaviest first */
	double unresolved_percent, unmapped_percent, truncated_percent;
};

struct symbol_resolution symbol_resolution_measure(const struct programs *, const struct stats *);
const char *program_status_name(enum program_status);
