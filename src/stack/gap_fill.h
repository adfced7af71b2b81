/* Guesses what ran in a gap. Programs repeat themselves, so there is often another place in the thread's
 * trace where the same transfers lead in, the same ones lead out about as much later, and nothing is lost
 * between. */
#pragma once

#include "stack/call_stack.h"
#include "stack/upcoming.h"

/* How many transfers are compared on each side of the gap, and how far from it the search goes. */
enum { GAP_CONTEXT = 128, GAP_SEARCH_REACH = 1 << 15 };

struct transfers {
	struct transfer *at;
	size_t count, capacity;
};

/* Keeps the transfers that lead into a gap, the latest first. `first` is the earliest that is at hand. */
void gap_fill_keep_context(struct transfers *before, const struct transfer *first,
			   const struct transfer *gap);

/* Finds the transfers that take `frames` across the gap which `upcoming` follows, without the calls that
 * return within it. False, with `fill` empty, if there is no such place. `frames` may be NULL. */
bool gap_fill_find(struct transfers *fill, const struct transfers *before, const struct frames *,
		   struct upcoming_transfers, const struct recording *);
