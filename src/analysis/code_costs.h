/* Adds timeline events up by instruction and by call. The events have passed every filter, so these costs are
 * of the same selection as those by function. Inlined functions play no part: they follow from the addresses.
 */
#pragma once

#include "analysis/settings.h"
#include "analysis/site_tree.h"
#include "timeline/event.h"

/* The calls from one site to one function. */
struct call_cost {
	const struct site *site;
	function_id callee;
	uint32_t number; /* in order of appearance */
	uint64_t calls;	 /* 0 for samples, and for a call that began before the trace */
	struct cost inclusive;
	uint32_t last_parent, last_node; /* in the tree; they spare a look-up */
};

struct code_stack;

struct code_costs {
	struct sites sites;
	VECTOR(struct call_cost *) calls; /* once finished, in the order of their sites */

	/* The costs of frames such as [syscall] and [off-cpu] once more, at the instruction that led to
	 * them. */
	struct sites origins;
	struct site_tree tree;	    /* empty unless it is wanted */
	struct cost whole;	    /* once finished */
	struct code_counts counted; /* what the decoder counted, if the settings say that it does */
	uint64_t first_time, last_time;

	const struct output_settings *settings;
	bool wants_tree;
	struct map calls_by_site;
	VECTOR(struct code_stack) stacks;	      /* by thread */
	VECTOR(const struct sampled_frame *) sampled; /* scratch space */
};

void code_costs_init(struct code_costs *, struct functions *, const struct output_settings *,
		     bool wants_tree);
void code_costs_deinit(struct code_costs *);
void code_costs_add(struct code_costs *, const struct batch *);
void code_costs_finish(struct code_costs *);
