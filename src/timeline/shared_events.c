#include "timeline/shared_events.h"

struct shared_events *shared_events_renew(struct shared_events *old, size_t capacity)
{
	if (old && old->users == 1 && old->capacity >= capacity)
		return old;
	shared_events_release(old);
	struct shared_events *events = reallocate(NULL, 1, sizeof *events + capacity * sizeof(struct event));
	events->users = 1;
	events->capacity = capacity;
	return events;
}

void shared_events_release(struct shared_events *events)
{
	if (events && !--events->users)
		free(events);
}
