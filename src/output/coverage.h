/* How much of a recording each program accounts for, and how much has no name. */
#pragma once

#include "image/program.h"
#include "recording/tally.h"

struct program_share {
	const struct program *program;
	double percent;
};

struct coverage {
	VECTOR(struct program_share) programs; /* those that were needed, heaviest first */
	double unresolved_percent, unmapped_percent, truncated_percent;
};

struct coverage coverage_measure(const struct programs *, const struct tally *);
const char *program_status_name(enum program_status);
