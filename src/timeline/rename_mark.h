/* Viewers give a thread one name, so a timeline has an instant wherever the name changes. */
#pragma once

#include "timeline/timeline.h"

/* For the timeline's current thread, which was called `before` until `name` began. */
void timeline_mark_rename(struct timeline *, const char *before, const struct thread_name *name,
			  uint64_t time, size_t depth);
