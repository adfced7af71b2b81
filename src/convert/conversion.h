/* One conversion from start to end: it loads the recordings, makes a plan, and runs it. */
#pragma once

#include "base/progress.h"
#include "convert/plan.h"

/* The results point into all the rest, so it stays in place until it is freed. Any number can exist at once.
 */
struct conversion {
	struct warnings warnings;
	struct thread_pool pool;
	struct programs programs;
	struct recording_set set;
	struct plan plan;
	struct results results;
};

/* Converts the input that `split` is at, or if that is NULL all of them together, and writes the outputs.
 * conversion_free() follows, whatever the result. */
bool conversion_run(struct conversion *, const struct command *, struct split *, struct progress_display,
		    struct error *);
void conversion_free(struct conversion *);
