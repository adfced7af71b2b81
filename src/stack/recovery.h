/* Finds the thread's place again after trace was lost, by fitting the returns to come to the old stack. */
#pragma once

#include "stack/tracker.h"

struct recovery {
	const struct frames *frames; /* the stack that fits; NULL if none does */
	size_t kept;		     /* how many of its frames go on */
	size_t return_count;	     /* how many new frames go on top of those, innermost last */
	size_t confirmations;	     /* how many of its return addresses are those to come */
	size_t suspended;	     /* its index, if it is a suspended stack */
};

#define NOT_SUSPENDED SIZE_MAX

/* Changes nothing but the lookahead. False if it needs more upcoming transfers. */
bool recovery_plan(struct tracker *, const struct transfer *, struct upcoming_transfers, struct recovery *);

/* If no stack fits, `keeps_stack` puts the new frames on top of the old ones. Without it, the old ones are
 * kept as a hypothesis. */
void recovery_apply(struct tracker *, const struct transfer *, struct recovery, bool keeps_stack);

/* Pushes the transfer's own frame and `count - 1` callers, which the lookahead has found. */
void recovery_push_frames(struct tracker *, const struct transfer *, size_t count);
