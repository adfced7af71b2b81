/* The call stacks of all traced threads: transfers in, timeline events out. Where a transfer cannot be
 * decided yet, it waits with those after it in the thread's queue. */
#pragma once

#include "base/heap.h"
#include "recording/recording.h"
#include "stack/matching.h"
#include "stack/tracker.h"

struct stacks {
	struct tracking tracking;
	size_t pending_count;
	bool has_code;		   /* the transfers may include code or probes */
	struct matching *matching; /* of the chunk that the transfers lie in, or NULL */
	struct transfers controls; /* scratch space */
	struct heap
		waiting; /* the trackers that wait for other threads, by the time of their next transfer */
	VECTOR(bool) is_multithreaded; /* by process */
	size_t unseen_count;	       /* in a prepass: threads not yet met that may begin in mid-stack */
};

/* With `is_prepass` it fills in the prepass, and stops as soon as it is clear that none is needed. */
void stacks_init(struct stacks *, const struct recording_set *, struct timeline *, struct prepass *,
		 bool is_prepass, struct stats *);

/* Within one call, times do not go backwards. */
struct transfer_sink stacks_sink(struct stacks *);

/* Decides what is pending, closes every slice, and frees the stacks. */
void stacks_finish(struct stacks *);
