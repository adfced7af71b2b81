/* Writes the part of a pprof file that makes it a baseline; analysis/compare/stored_runs.h describes it. */
#pragma once

#include "analysis/compare/runs.h"

/* It must be the last field of the profile. */
void pprof_add_runs(struct buffer *, const struct runs *);
