/* Says which code of guests was not at hand, and what to give for it. */
#pragma once

#include "convert/plan.h"
#include "recording/stats.h"

/* `needs_code` for a trace; samples need only names. */
const char *remedy_for_guest(bool is_kernel, bool needs_code);

void warn_of_guests(const struct plan *, const struct stats *, struct warnings *);
