/* Events that are made before it is known in which batch they will lie, and how deep. A batch gets only a
 * note of them, and whichever thread first reads it makes the copy. */
#pragma once

#include "timeline/event.h"

struct shared_events {
	_Atomic size_t users;
	size_t capacity;
	struct event at[];
};

struct deferred_copy {
	struct shared_events *from;
	size_t first, count;
	size_t place;	/* in the batch */
	uint16_t depth; /* to be added to theirs */
};

/* Releases `old`, which may be NULL, and returns room for events that has no other user. */
struct shared_events *shared_events_renew(struct shared_events *old, size_t capacity);

/* The last user frees them. It takes NULL. */
void shared_events_release(struct shared_events *);
