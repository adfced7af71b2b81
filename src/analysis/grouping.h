/* --group-by: the frame that call trees have above a thread's outermost function. */
#pragma once

#include "analysis/settings.h"
#include "recording/thread.h"

/* A made-up function that has the group's name, or FUNCTION_NONE if there are no groups. */
function_id group_at(struct functions *, enum grouping, const struct thread *, uint64_t time);

/* When a rename next puts the thread in another group, or UINT64_MAX. */
uint64_t group_next_change(enum grouping, const struct thread *, uint64_t time);
