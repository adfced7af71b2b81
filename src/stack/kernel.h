/* Entries to a kernel that is traced, and exits from it. Its frames lie on top of those that it interrupted.
 */
#pragma once

#include "stack/tracker.h"

/* Both return false, with nothing changed, if they need more upcoming transfers. */
bool kernel_take_entry(struct tracker *, const struct transfer *, struct upcoming_transfers);
bool kernel_take_exit(struct tracker *, const struct transfer *, struct upcoming_transfers);

/* The slice, such as [syscall read], of the system call that is about to be made, or FUNCTION_NONE. False if
 * it needs more upcoming transfers. */
bool kernel_find_system_call(struct functions *, struct upcoming_transfers, function_id *slice);

/* Pushes the kernel's first frame, under that slice if there is one. */
void kernel_push_entry(struct call_stack *, const struct transfer *, uint64_t return_address,
		       function_id slice);
