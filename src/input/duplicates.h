/* Keeps a recording from counting twice when it is given in two forms. Each input that is dropped gets the
 * warning duplicate_input. */
#pragma once

#include "input/input.h"

/* The inputs, less those whose bytes equal another's or are the start of another's. The result borrows their
 * files, so only its list is to be freed. */
struct inputs inputs_without_copies(const struct inputs *, struct warnings *);

/* `set` was loaded from `inputs`. Drops each input that was made from another, as by perf script or perf
 * inject. If that returns true, the set has to be loaded again. */
bool inputs_drop_derived(struct inputs *, const struct recording_set *set, struct warnings *);
