/* Marks where a traced thread changes its name. At an exec its slices end, though the system call goes on. */
#pragma once

#include "stack/tracker.h"

/* Takes the thread past its `next_rename`. */
void take_rename(struct tracker *);
