/* How often a recursion returned within a gap can only be guessed, and a frame too many would stay for good.
 * But what a thread does once it has stopped returning often gives its depth away: some code only ever runs
 * at one. So each gap notes the lowest frame that the thread returns to before the next, and what it does
 * there. */
#pragma once

#include "stack/lookahead.h"

struct low_point {
	size_t returns; /* that lead there from the end of the gap; 0 if there is no such point */
	uint64_t hash;	/* of the transfers that follow */
};

/* All zeros is empty. */
struct usual_depths {
	struct usual_depth *at;
	struct low_point next;
};

/* These are called in turn for each gap. The lookahead has found all the returns after it. */
void usual_depths_expect(struct usual_depths *, const struct lookahead *);

/* Leaves the frames by which `fill` has left the stack deeper than it usually is. */
void usual_depths_correct(const struct usual_depths *, struct call_stack *, const struct transfers *fill);

/* Takes note of the stack that was settled on. */
void usual_depths_learn(struct usual_depths *, struct frames *);

void usual_depths_free(struct usual_depths *);
