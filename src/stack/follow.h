/* Applies a thread's transfers to its call stack. */
#pragma once

#include "stack/matching.h"
#include "stack/tracker.h"

/* Returns how many it took. It stops early at a transfer that cannot be decided until more of those after it
 * are known, unless `are_all` says that no more will come. The matching is of their chunk, or NULL. */
size_t follow_transfers(struct tracker *, const struct transfer *, size_t count, bool are_all,
			struct matching *);
