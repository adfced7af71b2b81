/* Samples the trace alongside the other passes, for the outputs perfdata and perfscript. Without such outputs
 * it does nothing. */
#pragma once

#include "convert/trace_passes.h"
#include "pgo/context_sampler.h"
#include "pgo/sample_maker.h"

/* Says whether a thread is in a call that --function and --slowest keep, as of its last event. */
struct call_test {
	bool (*is_kept)(void *context, const struct thread *); /* NULL if all are */
	void *context;
};

/* All zeros can be freed. */
struct sampling_pass {
	const struct plan *plan;
	struct outputs *outputs;
	struct call_test calls;
	struct trace_sampler *sampler;
	struct context_sampler contexts;
	struct sample_maker maker;
	uint64_t written_count;
};

/* Joins the next trace_pass(). `resolver` is that of the profiles, if there are any. */
void sampling_pass_begin(struct sampling_pass *, const struct plan *, struct trace_passes *, struct outputs *,
			 struct address_resolver *resolver, struct call_test);

/* Refuses an output that would have no sample. */
bool sampling_pass_finish(const struct sampling_pass *, const struct stats *, struct error *);
void sampling_pass_free(struct sampling_pass *);
