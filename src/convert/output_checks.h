/* Refuses outputs that would do harm: over an input, over each other, or binary on a terminal. */
#pragma once

#include "convert/plan.h"
#include "input/input.h"

bool check_output_paths(const struct plan *, const struct inputs *, struct error *);
bool check_for_terminals(const struct outputs *, struct error *);
