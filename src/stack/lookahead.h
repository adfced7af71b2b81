/* Looks ahead in a thread's transfers for the returns that go below the frame it is in now. Each tells
 * one more caller, and so which of several stacks the thread is really on. */
#pragma once

#include "stack/gap_fill.h"

/* Counted in transfers, never in chunks or bytes, or the number of jobs would change the result. */
enum { FARTHEST_LOOK_AHEAD = 1 << 18 };

struct future_return {
	uint64_t address;
	function_id function;
	bool is_kernel_exit;
};

struct future_returns {
	struct future_return *at;
	size_t count, capacity;
};

struct lookahead {
	struct future_returns returns;	    /* innermost first */
	const struct transfer *last_return; /* the transfer of the last of them */
	bool wants_more;		    /* the transfers ran out, so the decision has to wait for more */

	struct upcoming_transfers upcoming;
	const struct recording *recording;
	unsigned slack;
	struct frames entered; /* the frames that were entered since the start, and not yet left */
	uint64_t resume_address;
	bool loaded_stack, is_at_dead_end;
	bool has_left_kernel; /* so every kernel frame that was open at the start has ended */

	/* Tracing stops in one part of the scheduler, and starts again in another, whose returns match none
	 * of `entered`. From then until the kernel is left, this is how many of those are still open; else 0.
	 */
	size_t switched_at;

	unsigned gaps_to_cross; /* overflows that may still be crossed by a guess of what ran in them; 0 at
				   the start */
	struct transfers before_gap, fill;
	size_t fill_passed;
};

/* `lookahead` is all zeros, or was used before. */
void lookahead_start(struct lookahead *lookahead, struct upcoming_transfers, const struct recording *);
void lookahead_free(struct lookahead *);

/* Adds the next such return to `returns`. False if the thread leaves this stack first, the trace is lost, or
 * the transfers run out. */
bool lookahead_find_return(struct lookahead *);

/* Goes on after a dead end, where a stack is next known to be whole. `returns` start anew, and `function` is
 * where they start from. False if the upcoming transfers end first. */
bool lookahead_skip_break(struct lookahead *, function_id *function);

/* Starts, and finds all the returns that there are. False if it needs more upcoming transfers. */
bool lookahead_find_all_returns(struct lookahead *, struct upcoming_transfers, const struct recording *);

/* Likewise, up to the one that leaves the kernel. */
bool lookahead_find_kernel_returns(struct lookahead *, struct upcoming_transfers, const struct recording *);
