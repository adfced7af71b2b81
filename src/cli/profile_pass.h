/* Fills the profiles that compiler outputs need, alongside the other passes. Without such outputs it does
 * nothing. */
#pragma once

#include "cli/terminal.h"
#include "cli/trace_passes.h"
#include "profile/leg_counter.h"
#include "profile/leg_sampler.h"
#include "profile/sample_counter.h"
#include "sample/events.h"

/* All zeros can be freed. */
struct profile_pass {
	bool is_wanted;
	bool is_alone; /* no other output needs the samples, so this pass tallies them in place of
			  samples_pass() */

	const struct options *options;
	const struct catalog *catalog;
	struct profiles profiles;
	struct spots *spots;
	struct leg_sink legs;
	struct leg_counter leg_counter;
	struct leg_sampler leg_sampler;
	struct sample_counter sample_counter;
	struct event_role *roles; /* by event */
	struct tally *tally;
	struct map threads_seen;     /* if it is alone */
	const char *plain_recording; /* one that has only addresses to give */
	VECTOR(const struct profile *) chosen;
};

/* Joins the next trace_pass(). */
bool profile_pass_begin(struct profile_pass *, const struct options *, struct trace_passes *, struct error *);
bool profile_pass_read_samples(struct profile_pass *, struct tally *, struct progress_bar *, struct error *);

/* Puts the profiles in the results, unless one of them would be empty or wrong. */
bool profile_pass_finish(struct profile_pass *, struct results *, struct error *);
void profile_pass_free(struct profile_pass *);
