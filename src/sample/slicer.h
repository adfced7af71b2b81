/* Turns one thread's samples, in order of time, and its waits into timeline events. */
#pragma once

#include "recording/parallelism.h"
#include "recording/selection.h"
#include "sample/period_estimate.h"
#include "timeline/stack_table.h"
#include "timeline/timeline.h"

/* Shared by the slicers of one pass. */
struct slicing {
	struct timeline *timeline;
	const struct selection *selection;
	struct period_estimate estimate;
	bool makes_slices;	    /* if not, they are left to a trace */
	struct time_weight weight;  /* what samples weigh, if not their periods */
	struct stack_table *stacks; /* NULL unless each sample's stack is wanted */
	struct parallelism parallelism;
	struct map totals; /* of the counters, by thread and event; one more than each */
	uint64_t clamped_times;
};

struct slicer {
	const struct thread *thread;
	VECTOR(function_id) stack; /* of the last sample, outermost first */
	size_t open_count;	   /* how many of them are slices now */
	uint64_t now;		   /* the time of the last event */

	/* Of the last sample that had a stack. */
	bool has_begun, was_blocked;
	uint64_t since;		  /* its time, or for a wait's stack the end of the wait */
	uint64_t duration, reach; /* what period_estimate.h says of it; 0 for a wait's stack */
	const struct thread_name *name;
	uint64_t renamed, next_rename; /* the times of the last change of name, and of the next */

	uint64_t latest;	/* the time of the last sample of any event */
	size_t next_wait;	/* the first of the thread's that is not on the timeline */
	uint64_t weighed_until; /* the time on a CPU before this has been given to some stack */

	VECTOR(struct queued_sample)
	held;		 /* marks and counters, until it is known which slices they lie in */
	size_t released; /* how many of them are on the timeline */
};

/* Takes over the sample's arguments. */
void slicer_take(struct slicer *, struct slicing *, struct queued_sample, const function_id *stack);

/* Ends the slices, shows the waits that are left, and frees the slicer. */
void slicer_finish(struct slicer *, struct slicing *, const struct thread *);
