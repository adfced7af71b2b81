/* Moves each fiber's slices to a track of its own. A call that yields is one slice there, with [suspended] in
 * it for the time between. The stack that a thread started on stays on that thread. No EVENT_SUSPEND or
 * EVENT_RESUME comes out. */
#pragma once

#include "timeline/timeline.h"
#include "timeline/track.h"

struct fiber_track;
struct fiber_host;

struct fiber_tracks {
	struct tracks *tracks;
	const bool *has_switches;
	function_id suspended;
	VECTOR(struct fiber_host) hosts;	/* by thread */
	VECTOR(struct fiber_track *) by_fiber;	/* NULL where a fiber has none */
	VECTOR(struct fiber_track *) of_fibers; /* those that are no thread's own, in order of appearance */
	struct timeline out;
};

/* Until `*has_switches` is set, which must be before the first switch arrives, batches go straight on. */
void fiber_tracks_init(struct fiber_tracks *, struct tracks *, const bool *has_switches,
		       struct batch_sink next);
struct batch_sink fiber_tracks_sink(struct fiber_tracks *);

/* Ends the slices of fibers that never woke, hands over the rest, and frees the filter. */
void fiber_tracks_finish(struct fiber_tracks *);

/* The name of the slice [suspended]. */
function_id suspended_function(struct functions *);
