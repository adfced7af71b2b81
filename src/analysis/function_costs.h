/* Adds timeline events up by function, without a call tree. Functions of the same name in one program share a
 * row. */
#pragma once

#include "analysis/settings.h"
#include "analysis/unfinished_calls.h"

struct function_cost {
	uint64_t self, total; /* in a recursion, only the outermost call adds to the total */
	int64_t open;	      /* how many of its slices are open in the current thread */
	struct durations durations;

	const char *name, *program;
	struct spread calls; /* once finished */
};

struct cost_stack;

struct function_costs {
	VECTOR(struct function_cost *) rows; /* once finished, by self weight and then by name */
	uint64_t whole;			     /* once finished */

	struct functions *functions;
	const struct output_settings *settings;
	VECTOR(struct function_cost *) by_function;
	struct map by_name;
	struct names programs;
	struct arena arena;
	struct function_cost outside;	  /* takes the weight while no slice is open */
	VECTOR(struct cost_stack) stacks; /* by thread */
	size_t current_thread;
	struct suspended_fibers suspended;
};

void function_costs_init(struct function_costs *, struct functions *, const struct output_settings *);
void function_costs_deinit(struct function_costs *);
void function_costs_add(struct function_costs *, const struct batch *);
void function_costs_finish(struct function_costs *);
