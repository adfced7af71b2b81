/* Decides where a thread is after a transfer that is neither a call nor a plain return: an exception,
 * a longjmp, a switch of fibers, or a return to a caller that was never seen. */
#pragma once

#include "stack/tracker.h"

/* False, with nothing changed, if it needs more upcoming transfers. `advance` is called once the transfer is
 * decided and before the stack changes, and must call tracker_advance(). */
bool landing_resolve(struct tracker *, const struct transfer *, struct upcoming_transfers,
		     void (*advance)(struct tracker *, const struct transfer *));
