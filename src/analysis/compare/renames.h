/* Pairs a function that is gone with the new one that took its place. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct matched_graph;

/* Sets `successors[gone]` for each pair, and returns whether there is any. */
bool renames_find(const struct matched_graph *, uint32_t *successors);
