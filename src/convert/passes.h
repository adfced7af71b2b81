/* Runs the recordings through the filters and into the outputs, after the prepasses that the filters need:
 *
 *     trace -> window -+-> focus -+-> aggregates
 *     samples ---------+          +-> thinner -> timelines
 *
 * A filter that the user did not ask for is not in the way. */
#pragma once

#include "cli/terminal.h"
#include "convert/profile_pass.h"
#include "convert/trace_passes.h"

struct passes {
	struct trace_passes trace;
	const struct options *options;
	const struct recording_set *set;
	struct profile_pass profiling;
	struct progress_bar bar;
	struct call_filter call_filter;
	struct threshold threshold;
};

void passes_init(struct passes *, const struct recording_set *, const struct options *, struct thread_pool *);
void passes_deinit(struct passes *);

/* Finds outer frames, the slowest calls and the threshold of the timelines, as far as they are needed. */
bool passes_run_prepasses(struct passes *, const struct outputs *, struct error *);
bool passes_convert(struct passes *, struct outputs *, struct error *);
