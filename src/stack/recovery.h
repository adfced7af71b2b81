/* Finds the thread's place again after trace was lost, by fitting the returns to come to the old stack. */
#pragma once

#include "stack/tracker.h"

struct recovery {
	const struct frames *frames; /* the stack that fits; NULL if none does */
	size_t kept;		     /* how many of its frames go on */
	size_t return_count;	     /* how many new frames go on top of those, innermost last */
};

/* Changes nothing but the evidence. False if it has to wait for more of the future. */
bool recovery_plan(struct tracker *, const struct transfer *, struct upcoming_transfers, struct recovery *);

/* Where nothing fits, `keeps_stack` puts the new frames on top of the old ones. Otherwise those are
 * set aside, until a return confirms them. */
void recovery_apply(struct tracker *, const struct transfer *, struct recovery, bool keeps_stack);

/* Pushes the transfer's own frame and its `count - 1` callers, as the evidence has them. */
void push_frames_from_lookahead(struct tracker *, const struct transfer *, size_t count);
