/* Writes what follows the slices in a Perfetto trace: processes, scheduling, and arrows for wake-ups. */
#pragma once

#include "output/destination.h"
#include "output/results.h"

/* `is_shown` tells, by their index, which threads have tracks. */
void perfetto_write_overview(const struct results *, const bool *is_shown, struct destination *);
