/* How a thread's trace begins, stops and goes on: system calls, interrupts, signals, forks and gaps. */
#pragma once

#include "stack/tracker.h"

/* Adds an [off-cpu] slice for each time that the thread left its CPU before `until`. */
void show_absences(struct tracker *, uint64_t until);

void take_pause(struct tracker *, const struct transfer *);
void take_gap(struct tracker *, const struct transfer *);

/* Takes a RESUME or a SYNC. False, with nothing changed, if it has to wait for more of the future. */
bool take_resume(struct tracker *, const struct transfer *, struct upcoming_transfers);
bool take_kernel_exit(struct tracker *, const struct transfer *, struct upcoming_transfers);

/* A pass ends soon after its selection, which a thread that waits across that end must still reach. */
void wait_out_selection(struct tracker *);

/* Closes all that is open. The thread may begin again. */
void end_tracking(struct tracker *);
