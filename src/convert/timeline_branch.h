/* The filters that lie only on the way to timelines and to the analysis of outliers:
 *
 *     fiber tracks -> call filter -> layout of the slowest calls
 *
 * It has a call filter of its own, since here a call that yields is one slice, and for aggregates it is
 * several. */
#pragma once

#include "convert/plan.h"
#include "timeline/fiber_tracks.h"
#include "timeline/slowest_layout.h"

struct timeline_branch {
	const struct plan *plan;
	struct tracks *tracks;
	struct fiber_tracks fibers;
	struct call_filter calls;
	struct slowest_layout layout;
	bool has_layout; /* in this pass */
};

void timeline_branch_init(struct timeline_branch *, const struct plan *, const struct call_filter_request *,
			  struct tracks *);
void timeline_branch_deinit(struct timeline_branch *);

/* A pass lies between these two, and counts into `stats`. With --slowest the first must rank the calls, and
 * lets nothing through. */
struct batch_sink timeline_branch_begin(struct timeline_branch *, bool ranks_calls, const struct stats *,
					struct batch_sink next);
bool timeline_branch_end(struct timeline_branch *, struct error *);
