/* Each thread of a guest has a tracker of its own. While it runs, its slices are drawn inside the host
 * thread's [guest] slice. At a VM exit they are left, and at the next entry they are entered again. */
#pragma once

#include "stack/tracker.h"

/* Takes a transfer of a host thread, from its first VM entry on. False if the caller must still give it to
 * the thread that runs, the host's or the guest's. */
bool guests_take(struct tracker *, const struct transfer *);

/* For a host thread whose trace ends: leaves the guest, and forgets its stack. */
void guests_end(struct tracker *);

/* For a lookahead that has just passed a VM entry or the end of a guest's run: skips the transfers of other
 * threads. False if the stack of its own thread is lost there. */
bool guests_look_past(struct lookahead *, const struct transfer *);
