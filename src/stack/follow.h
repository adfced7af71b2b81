/* Applies a thread's transfers to its call stack. */
#pragma once

#include "stack/tracker.h"

/* Returns how many it took. The next one cannot be decided until more of them are known. */
size_t follow_transfers(struct tracker *, const struct transfer *, size_t count, bool are_all);
