/* How a thread's trace begins, stops and goes on: system calls, interrupts, signals, forks and gaps. */
#pragma once

#include "stack/tracker.h"

/* Adds an [off-cpu] slice for each time that the thread left its CPU before `until`. */
void pauses_show_off_cpu(struct tracker *, uint64_t until);

void pauses_take_pause(struct tracker *, const struct transfer *);
void pauses_take_gap(struct tracker *, const struct transfer *);

/* Takes a RESUME or a SYNC. False, with nothing changed, if it needs more upcoming transfers. */
bool pauses_take_resume(struct tracker *, const struct transfer *, struct upcoming_transfers);
bool pauses_resume_after_pause(struct tracker *, const struct transfer *, struct upcoming_transfers);

/* Closes the slice of a pause or a gap, and advances the tracker to the transfer. */
void pauses_end_wait(struct tracker *, const struct transfer *);

/* Decoding stops soon after the selected time. If the thread is in a system call then, this extends that
 * slice to the end of the selection. */
void pauses_extend_to_selection(struct tracker *);

/* Closes all that is open. The thread may begin again. */
void pauses_end_thread(struct tracker *);
