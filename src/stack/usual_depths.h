/* Corrects the depth of a recursion after a gap. How often it returned within the gap can only be guessed,
 * and a frame too many would stay for good. But some code only ever runs at one depth, and so shows what the
 * depth is. For each gap, this notes the lowest frame that the thread returns to before the next gap, and
 * what it does there. */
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

/* For each gap, call this, then usual_depths_correct() and usual_depths_learn(). The lookahead must have
 * found all the returns after the gap. */
void usual_depths_expect(struct usual_depths *, const struct lookahead *);

/* Pops frames if `fill` has made the stack deeper than it usually is at that point. */
void usual_depths_correct(const struct usual_depths *, struct call_stack *, const struct transfers *fill);

/* Takes note of the stack that was settled on. */
void usual_depths_learn(struct usual_depths *, struct frames *);

void usual_depths_free(struct usual_depths *);
