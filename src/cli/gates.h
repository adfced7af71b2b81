/* Tells what the gates found. */
#pragma once

#include "output/results.h"

/* `input` tells which of several conversions failed, or is NULL. */
void report_gates(const struct results *, const char *input, bool is_quiet);
