/* Leaves out the slices that --hide names. Their weight goes to the nearest caller that is shown, or to
 * [hidden] where there is none. */
#pragma once

#include "symbols/hidden.h"
#include "timeline/stack_table.h"
#include "timeline/timeline.h"

struct hide_stack;

struct hide_filter {
	struct hidden_functions *hidden;
	function_id placeholder;
	VECTOR(struct hide_stack) threads, suspended; /* by thread, and by fiber */
	struct stack_table *stacks;		      /* must be set if EVENT_STACKs come */
	VECTOR(uint32_t) shown_stacks; /* by the number of a stack: that of what is left of it, plus 1 */
	struct timeline out;
};

void hide_filter_init(struct hide_filter *, struct hidden_functions *, struct batch_sink next);
struct batch_sink hide_filter_sink(struct hide_filter *);

/* Hands over the rest, and frees the filter. */
void hide_filter_finish(struct hide_filter *);
