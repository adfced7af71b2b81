/* The gates on a finished conversion. */
#pragma once

#include "convert/plan.h"

/* Says why for each one that fails. */
bool gates_pass(const struct plan *, const struct results *);
