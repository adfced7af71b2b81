/* Adds timeline events up into a struct runs, with one run for each recording. */
#pragma once

#include "analysis/compare/runs.h"
#include "recording/recording.h"
#include "timeline/event.h"

struct collected_node;
struct collected_thread;

/* Set the first two members, and leave the rest zero. */
struct run_collector {
	const struct recording_set *set;
	const struct output_settings *settings;
	VECTOR(struct collected_node)
	nodes; /* a root for each recording, and then children after their parents */
	struct map children;
	VECTOR(struct collected_thread) threads;
};

void run_collector_add(struct run_collector *, const struct batch *);

/* Fills in `runs`, which must be empty. A recording of which nothing was selected is no run, but there is
 * always one. */
void run_collector_finish(struct run_collector *, struct runs *);
void run_collector_free(struct run_collector *);
