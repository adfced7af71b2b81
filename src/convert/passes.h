/* Runs the recordings through the filters and into the outputs, after the prepasses that the filters need:
 *
 *     trace -> time window -+-> hide filter -+-> call filter -> aggregates
 *     samples --------------+                +-> timeline branch -> duration filter -> timelines
 *
 * A filter that the user did not ask for is not in the way. */
#pragma once

#include "convert/profile_pass.h"
#include "convert/sampling_pass.h"
#include "convert/timeline_branch.h"
#include "convert/trace_passes.h"
#include "sample/frames.h"

struct passes {
	struct trace_passes trace;
	const struct plan *plan;
	struct profile_pass profiling;
	struct sampling_pass trace_sampling;
	VECTOR(struct timeline *) before_call_filter; /* where events may wait for it, the nearest first */
	struct progress_display display;
	struct hidden_functions hidden;
	struct call_filter call_filter;
	struct timeline_branch timeline;
	struct tracks tracks;
	struct threshold threshold;
	struct frame_store frames;
};

void passes_init(struct passes *, const struct plan *, struct thread_pool *, struct progress_display);
void passes_deinit(struct passes *);

/* Finds outer frames, the slowest calls and the threshold of the timelines, as far as they are needed. */
bool passes_run_prepasses(struct passes *, const struct outputs *, struct error *);
bool passes_convert(struct passes *, struct outputs *, struct error *);

/* Shows `sink` what the aggregates would get, in place of a conversion. */
bool passes_preview(struct passes *, const char *task, struct batch_sink, struct error *);

/* One more pass over the traces alone, through the time window but with nothing hidden. */
bool passes_read_trace(struct passes *, struct trace_passes *, const char *task, struct stats *,
		       struct batch_sink, struct error *);
