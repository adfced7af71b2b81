/* Turns one thread's samples, in order of time, into timeline events. */
#pragma once

#include "recording/selection.h"
#include "sample/period_estimate.h"
#include "timeline/timeline.h"

/* Shared by the slicers of one pass. */
struct slicing {
	struct timeline *timeline;
	const struct selection *selection;
	struct period_estimate estimate;
	bool makes_slices; /* if not, they are left to a trace */
	struct map totals; /* of the counters, by thread and event; one more than each */
	uint64_t clamped_times;
};

struct slicer {
	const struct thread *thread;
	VECTOR(function_id) stack; /* of the last sample, outermost first */
	size_t open_count;	   /* how many of them are slices now */
	uint64_t since;		   /* the last sample's time */
	uint64_t duration, reach;  /* and what period_estimate.h says of it */
	uint64_t next_rename;	   /* after it */
	uint64_t latest;	   /* the time of the last sample of any event */
	uint64_t last_mark;	   /* and of the last mark or counter that was shown */
	VECTOR(struct queued_sample)
	held;		 /* marks and counters since, while it is open where the slices end */
	size_t released; /* how many of them are on the timeline */
};

/* Takes over the sample's arguments. */
void slicer_take(struct slicer *, struct slicing *, struct queued_sample, const function_id *stack);

/* Ends the slices, and frees the slicer. */
void slicer_finish(struct slicer *, struct slicing *);
