/* Samples in, timeline events out. */
#pragma once

#include "base/progress.h"
#include "recording/recording.h"
#include "recording/selection.h"
#include "recording/stats.h"
#include "sample/events.h"
#include "symbols/patterns.h"
#include "timeline/stack_table.h"
#include "timeline/timeline.h"

/* Sees each selected sample as it is read, for what needs more of it than its stack. */
struct sample_observer {
	void (*see)(void *context, const struct sample *, const struct event_role *); /* or NULL */
	void *context;
};

struct sample_options {
	const struct selection *selection;
	const char *event; /* the one that makes the slices; NULL for the first */
	bool hides_inlined, stitches_lbr;
	bool ignores_trace; /* a recording that has one is taken to have none */
	struct sample_observer observer;
	struct frame_store *frames; /* keeps the addresses of stacks; NULL if they are not wanted */
	struct patterns *selected;  /* functions to put back on the stack after their tail calls, or NULL */
	enum event_preference preference;
	struct time_weight weight;
	struct stack_table *stacks; /* NULL unless each sample's stack is wanted */
	bool weighs_latency;	    /* in place of the period */
};

/* One pass over the samples of the recordings that have no trace; there may be several passes. It ends
 * early once `*is_done` is set. */
bool samples_pass(const struct recording_set *, const struct sample_options *, struct timeline *,
		  struct stats *, const _Atomic bool *is_done, struct progress, struct error *);

/* The same for the recordings that have a trace. That makes their slices, so their samples become marks,
 * for overlay.h to lay over them. */
bool samples_pass_traced(const struct recording_set *, const struct sample_options *, struct timeline *,
			 struct stats *, struct error *);
