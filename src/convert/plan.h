/* What a conversion will do: the options, completed by what only the recordings can tell. It is constant once
 * it is made. */
#pragma once

#include "convert/command.h"
#include "sample/events.h"

struct plan {
	const struct options *options;
	const struct recording_set *set;
	const struct baseline *baseline; /* or NULL */

	/* These take the place of the options' own. */
	VECTOR(struct output_request) outputs;
	struct output_settings settings; /* with the weight chosen, and the start known */
	struct selection selection;	 /* in absolute times; its lists are borrowed */
	const char *event;

	enum event_preference preference;
	struct time_weight time_weight;

	unsigned needs;	    /* of all outputs and gates; see enum format_need */
	bool ignores_trace; /* the weight is of samples, so they have the stacks to themselves */
	struct arena paths;
};

/* Refuses options that do not suit the recordings. `only` is the input that --split converts, or NULL.
 * plan_free() follows, whatever the result. */
bool plan_make(struct plan *, const struct command *, const struct recording_set *, const struct input *only,
	       struct error *);
void plan_free(struct plan *);
