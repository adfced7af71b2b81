/* The source line at which a call path's function is called. */
#pragma once

#include "analysis/call_profiles.h"

/* Its line is 0 without debug info, for a tail call, and for a function that is inlined at several lines of
 * its caller. */
struct source_place path_called_at(const struct call_profiles *, uint32_t index);
