/* Reads the csv output of an earlier conversion as runs without stacks. */
#pragma once

#include "analysis/compare/runs.h"
#include "base/error.h"

enum { CSV_FORMAT = 1 };

/* `text` is in UTF-8, and `runs` must be empty. */
bool table_parse(struct runs *, const char *text, const char *path, struct warnings *, struct error *);
