/* Most calls return within the same segment, and those can be matched before the thread's stack is known. So
 * whichever thread decoded a chunk makes their events, and the one thread that follows the stacks is left
 * with the transfers that reach outside: see follow.c. */
#pragma once

#include "recording/transfer.h"
#include "stack/call_stack.h"

/* Plain transfers that leave no frame but those which they entered. Their events count depth from 0. */
struct matched_run {
	const struct transfer *first, *end;
	size_t first_event, event_count;
	size_t first_frame, frame_count; /* of the calls that are still open at its end */
};

/* Of one chunk. All zeros is empty. */
struct matching {
	VECTOR(struct matched_run) runs;
	size_t next_run;
	struct shared_events *events;
	struct timeline room; /* what is left of those; it is never flushed */
	struct frames frames;
};

/* Empties it, and makes room for so many transfers. */
void matching_begin(struct matching *, size_t transfer_count);

/* Takes the segments in order. Their transfers must stay where they are. */
void matching_add_segment(struct matching *, const struct transfer *, size_t count);

/* The next run that lies between the two, or NULL. Earlier ones are passed over for good. */
const struct matched_run *matching_next_run(struct matching *, const struct transfer *from,
					    const struct transfer *to);

/* Does to the stack what follow_plain() would, and returns the run's end; or else nothing, and its first. */
const struct transfer *matching_apply(const struct matching *, const struct matched_run *,
				      struct call_stack *);

/* Frees the struct too. */
void matching_free(struct matching *);
