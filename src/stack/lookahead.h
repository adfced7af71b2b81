/* Looks ahead in a thread's transfers for the returns that go below the frame it is in now. Each tells
 * one more caller, and so which of several stacks the thread is really on. */
#pragma once

#include "recording/transfer.h"
#include "stack/call_stack.h"

/* Counted in transfers, never in chunks or bytes, or the number of jobs would change the result. */
enum { FARTHEST_LOOK_AHEAD = 1 << 18 };

/* What follows the transfer that is being decided. */
struct upcoming_transfers {
	const struct transfer *next, *end;
	bool is_all; /* nothing more will be waited for */
};

struct future_return {
	uint64_t address;
	function_id function;
};

struct lookahead {
	VECTOR(struct future_return) returns; /* innermost first */
	bool wants_more; /* the transfers ran out, so the decision has to wait for more */

	struct upcoming_transfers upcoming;
	const struct recording *recording;
	unsigned slack;
	struct frames entered; /* the frames that were entered since the start, and not yet left */
	uint64_t resume_address;
	bool loaded_stack;
};

/* `lookahead` is all zeros, or was used before. */
void lookahead_start(struct lookahead *lookahead, struct upcoming_transfers, const struct recording *);
void lookahead_free(struct lookahead *);

/* Adds the next such return to `returns`. False if the thread leaves this stack first, the trace is lost, or
 * the transfers run out. */
bool lookahead_find_return(struct lookahead *);
