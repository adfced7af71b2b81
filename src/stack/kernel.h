/* Entries to a kernel that is traced, and exits from it. Its frames lie on top of those that it interrupted.
 */
#pragma once

#include "stack/tracker.h"

/* Each is false, with nothing changed, if it needs more upcoming transfers. */
bool kernel_take_entry(struct tracker *, const struct transfer *, struct upcoming_transfers);
bool kernel_take_exit(struct tracker *, const struct transfer *, struct upcoming_transfers);
