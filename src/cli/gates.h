/* Tells what the gates found. */
#pragma once

#include "output/results.h"

void report_gates(const struct results *, bool is_quiet);
