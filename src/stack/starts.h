/* The stack that a thread has when its trace starts: none, its parent's, or outer frames found by the
 * prepass. */
#pragma once

#include "stack/tracker.h"

/* Gives the thread's present stack to the processes that it has forked up to that time. */
void starts_copy_to_children(struct tracker *, uint64_t until);

/* Looks ahead for starts_begin(), and writes no events. False if that would need more upcoming transfers. */
bool starts_prepare(struct tracker *, const struct transfer *, struct upcoming_transfers);

/* Replaces the stack. `is_outermost` says that the transfer's function has no callers. */
void starts_begin(struct tracker *, const struct transfer *, bool is_outermost);

/* Replaces the stack with the entry to a system call, whose caller is not traced. */
void starts_begin_system_call(struct tracker *, const struct transfer *, function_id slice);
