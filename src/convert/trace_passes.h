/* Runs a recording set's branch traces, Intel PT or decoded text, through the call stacks. */
#pragma once

#include "convert/plan.h"
#include "stack/tracker.h"
#include "trace/decoder.h"

struct trace_passes {
	struct decoder decoder;
	const struct recording_set *set;
	const struct selection *selection;
	const struct range_sink *ranges; /* who else is to see the next pass; NULL and zeros if nobody */
	struct segment_relay relay;
	struct probe_sink probes;
	struct code_counts *code_counts; /* likewise, if the decoder is to count the code */
	struct prepass prepass;
	bool marks_call_sites;
	bool is_quiet; /* the decoder neither counts nor warns */
};

void trace_passes_init(struct trace_passes *, const struct plan *, struct thread_pool *);

/* For passes with inlined functions and call sites, after the last of `plain`, whose prepass they take over.
 */
void trace_passes_init_detailed(struct trace_passes *, struct trace_passes *plain);
void trace_passes_deinit(struct trace_passes *);

/* Finds the outer frames of threads that begin in mid-stack. It ends early if there are none. */
bool trace_prepass(struct trace_passes *, struct progress, struct error *);

/* A pass that makes events; there may be several. It ends early once `*is_done` is set. */
bool trace_pass(struct trace_passes *, struct timeline *, struct stats *, const _Atomic bool *is_done,
		struct progress, struct error *);
