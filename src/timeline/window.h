/* Clips a trace to a selection. Where a selected time of a thread begins, the slices that are open are
 * entered again, so that it has its true outer frames; where it ends, they are left. */
#pragma once

#include "recording/recording.h"
#include "recording/selection.h"
#include "timeline/timeline.h"

struct window_thread;

struct window {
	const struct selection *selection;
	struct window_thread *threads;
	size_t thread_count;
	struct timeline out;
};

void window_init(struct window *, const struct recording_set *, const struct selection *,
		 struct batch_sink next);
struct batch_sink window_sink(struct window *);

/* Hands over the rest, and frees the window. */
void window_finish(struct window *);
