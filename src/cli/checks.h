/* What is refused, with the way out: outputs that would do harm, choices that do not fit the recordings, and
 * results that would be empty. */
#pragma once

#include "cli/passes.h"
#include "input/input.h"

bool check_output_paths(const struct options *, const struct inputs *, struct error *);
bool check_for_terminals(const struct outputs *, struct error *);

/* Chooses the weight if the user did not, and fills in what follows from it. */
bool settle_weight(struct options *, const struct catalog *, struct error *);

/* Refuses what only some kinds of recording can give. */
bool check_kind(const struct options *, const struct catalog *, struct error *);

bool check_for_content(const struct passes *, const struct results *, struct error *);
