/* Which weight the aggregates of a conversion add up. */
#pragma once

#include "analysis/baseline.h"
#include "cli/options.h"

/* Chooses it if the user did not, refuses one that does not apply, and fills in what follows from it. */
bool settle_weight(struct options *, const struct recording_set *, struct error *);

/* Once the weight is settled. Counts of different events cannot be compared. */
bool check_baseline_event(const struct baseline *, const struct options *, const struct recording_set *,
			  struct error *);
