/* What differs for a heap profile: it has no times, and weights of its own. */
#pragma once

#include "cli/options.h"

/* Makes the flame graph its default output, and refuses the outputs that do not go with the inputs. */
bool settle_heap_outputs(struct options *, const struct recording_set *, struct arena *paths, struct error *);
