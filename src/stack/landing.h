/* Decides where a thread is after a transfer that is neither a call nor a plain return: an exception,
 * a longjmp, a switch of fibers, or a return to a caller that was never seen. */
#pragma once

#include "stack/tracker.h"

/* False, with nothing changed, if it has to wait for more of the future. `settle` runs before the stack
 * changes, and must advance the tracker. */
bool landing_resolve(struct tracker *, const struct transfer *, struct upcoming_transfers,
		     void (*settle)(struct tracker *, const struct transfer *));
