/* Fills the profiles that compiler outputs need, alongside the other passes. Without such outputs it does
 * nothing. */
#pragma once

#include "convert/trace_passes.h"
#include "pgo/range_counter.h"
#include "pgo/range_sampler.h"
#include "pgo/sample_counter.h"
#include "sample/events.h"

/* All zeros can be freed. */
struct profile_pass {
	bool is_wanted;
	bool is_alone; /* no other output needs the samples, so this pass counts them in place of
			  samples_pass() */

	const struct plan *plan;
	const struct recording_set *set;
	struct results *results;
	struct address_resolver *resolver;
	struct range_sink ranges;
	struct range_counter range_counter;
	struct range_sampler range_sampler;
	struct sample_counter sample_counter;
	struct event_role *roles;    /* by event */
	struct map threads_seen;     /* if it is alone */
	const char *plain_recording; /* one that has only addresses to give */
};

/* Joins the next trace_pass(). */
bool profile_pass_begin(struct profile_pass *, const struct plan *, struct trace_passes *, struct results *,
			struct error *);
bool profile_pass_read_samples(struct profile_pass *, const struct progress_display *, struct error *);

/* Puts the profiles in the results, unless one of them would be empty or wrong. */
bool profile_pass_finish(struct profile_pass *, struct error *);
void profile_pass_free(struct profile_pass *);
