/* Ends a traced thread's slices where it execs, though the system call goes on for a while. */
#pragma once

#include "stack/tracker.h"

/* For a thread that gets to `time`, which is not before its `next_exec`. */
void exec_catch_up(struct tracker *, uint64_t time);
