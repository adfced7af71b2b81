/* What becomes of the samples of each event. */
#pragma once

#include "recording/recording.h"

struct event_role {
	function_id name;
	bool is_main;	   /* it makes the slices and the weights */
	bool is_a_frame;   /* there are several main events, so its name tops its stacks */
	bool is_sporadic;  /* like a page fault, it does not recur just because the thread runs */
	bool is_at_switch; /* its stacks are those of waits */
	bool is_counted, is_tracepoint, counts_time;
};

/* The event that `wanted` names, with or without its modifiers; for NULL the first that has samples,
 * tracepoints last. NULL if there is none. */
const struct sampled_event *events_choose(const struct recording_set *, const char *wanted);

/* The first event whose samples measure the time on a CPU, or NULL. */
const struct sampled_event *events_choose_for_cpu(const struct recording_set *);
bool event_measures_cpu(const struct sampled_event *);

/* True if the recordings have several tracepoints and no other event, and none was asked for. */
bool events_are_all_main(const struct recording_set *, const char *wanted);

/* Which event is to be the main one if none is wanted. */
enum event_preference {
	PREFER_FIRST,
	PREFER_RUNNING, /* likewise, but one that measures the CPU takes the place of one that samples waits
			 */
	ONLY_RUNNING,
};

/* One for each of the recording set's events, to be freed. NULL if there is no event `wanted`. */
struct event_role *events_assign_roles(const struct recording_set *, const char *wanted,
				       enum event_preference, struct error *);
