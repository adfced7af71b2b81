/* Switches a thread from one fiber's stack to another's, and announces it in the timeline, so that later
 * stages can follow a call through a yield. */
#pragma once

#include "stack/tracker.h"

/* Keeps the frames from `first` on as a suspended stack. The caller then leaves them. With `first` above 0,
 * they are a fiber that the frame below started by a call, and the thread's present fiber goes on. */
void fibers_suspend(struct tracker *, size_t first);

/* Suspends the present fiber, and wakes the first `count` frames of the suspended stack at `index`. */
void fibers_switch(struct tracker *, size_t index, size_t count, bool is_guess);

/* Suspends the present fiber, and leaves the thread on a new one without frames. */
void fibers_switch_to_new(struct tracker *);

/* Takes a TRANSFER_STACK_LOAD. False, with nothing changed, if other threads must be followed further first.
 */
bool fibers_take_stack_load(struct tracker *, const struct transfer *);

/* Two functions leave a goroutine by calling the scheduler on the thread's own stack, and never return. The
 * scheduler may then sleep for long, while another thread wakes the goroutine. */
bool function_leaves_goroutine(struct functions *, function_id);
