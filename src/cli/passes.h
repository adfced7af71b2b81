/* Runs the recordings through the filters and into the outputs, after the surveys that the filters need:
 *
 *     trace -> window -+-> focus -+-> aggregates
 *     samples ---------+          +-> thinner -> timelines
 *
 * A filter that the user did not ask for is not in the way. */
#pragma once

#include "cli/profile_pass.h"
#include "cli/terminal.h"
#include "cli/trace_passes.h"

struct passes {
	struct trace_passes trace;
	const struct options *options;
	const struct catalog *catalog;
	struct profile_pass profiling;
	struct progress_bar bar;
	struct focus focus;
	struct threshold threshold;
};

void passes_init(struct passes *, const struct catalog *, const struct options *, struct crew *);
void passes_deinit(struct passes *);

/* Finds outer frames, the slowest calls and the threshold of the timelines, as far as they are needed. */
bool passes_survey(struct passes *, const struct outputs *, struct error *);
bool passes_convert(struct passes *, struct outputs *, struct error *);
