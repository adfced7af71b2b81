/* The gates on a finished conversion. */
#pragma once

#include "analysis/baseline.h"
#include "cli/options.h"

/* Says why for each one that fails. `baseline` is looked at only if the options name one. */
bool gates_pass(const struct options *, const struct results *, const struct baseline *);
