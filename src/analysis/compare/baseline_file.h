/* Reads a stored baseline: a table or a pprof file, plain or compressed. */
#pragma once

#include "analysis/compare/runs.h"
#include "base/error.h"

/* `runs` must be empty. runs_free() follows, whatever the result. */
bool baseline_file_read(struct runs *, const char *path, struct warnings *, struct error *);
