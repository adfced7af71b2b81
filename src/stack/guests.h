/* Each thread of a guest has a tracker of its own. While it runs, its slices are drawn inside the host
 * thread's [guest] slice. At a VM exit they are left, and at the next entry they are entered again. */
#pragma once

#include "stack/tracker.h"

/* For a host's tracker, from its first VM entry on. False if the transfer is left to the thread that runs. */
bool guests_take(struct tracker *, const struct transfer *);

/* For a host thread whose trace ends: leaves the guest, and forgets its stack. */
void guests_end(struct tracker *);

/* For a lookahead that has just passed a VM entry or the end of a guest's run: skips what is another's. False
 * if its own stack is lost there. */
bool guests_look_past(struct lookahead *, const struct transfer *);
