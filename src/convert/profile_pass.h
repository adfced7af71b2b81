/* Fills the profiles that compiler outputs need, alongside the other passes. Without such outputs it does
 * nothing. */
#pragma once

#include "convert/trace_passes.h"
#include "pgo/range_counter.h"
#include "pgo/sample_counter.h"
#include "sample/samples.h"

/* All zeros can be freed. */
struct profile_pass {
	bool is_wanted;
	const struct plan *plan;
	const struct recording_set *set;
	struct results *results;
	struct address_resolver *resolver;
	struct range_sink ranges;
	struct sample_observer samples;
	struct range_counter range_counter;
	struct sample_counter sample_counter;
	struct map sample_kinds;     /* by recording; see enum sample_kind */
	const char *plain_recording; /* the name of one whose samples have no branches, or NULL */
};

/* Joins the next trace_pass(). The next passes over samples are to be given `samples`. */
bool profile_pass_begin(struct profile_pass *, const struct plan *, struct trace_passes *, struct results *,
			struct error *);

/* Puts the profiles in the results, unless one of them would be empty or wrong. */
bool profile_pass_finish(struct profile_pass *, struct error *);
void profile_pass_free(struct profile_pass *);
