/* Finds the work that only went from one function to another, as by inlining. */
#pragma once

#include "analysis/compare/matched_graph.h"

/* Fills in each function's `moved`, `move` and `partner`. The baseline's weights count `slowdown` times. */
void moves_find(struct matched_graph *, double slowdown);
