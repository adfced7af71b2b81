/* Which weight the aggregates of a conversion add up. */
#pragma once

#include "convert/plan.h"

/* Chooses it if the user did not, refuses one that does not apply, and fills in what follows from it. */
bool plan_weight(struct plan *, struct error *);
