/* Adds timeline events up by function, without a call tree. Functions of the same name in one program share a
 * row. */
#pragma once

#include "analysis/settings.h"
#include "analysis/unfinished_calls.h"

struct function_cost {
	uint64_t self, total; /* in a recursion, only the outermost call adds to the total */
	int64_t open;	      /* how many of its slices are open in the current thread */
	struct durations durations;

	function_id function; /* one of those that have this name */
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

/* The steps of function_costs_add(), and those that parallel_costs.c needs besides. */

struct function_ids {
	function_id *at;
	size_t count, capacity;
};

/* The stack of that thread, which the functions below must be given until the next switch. */
struct cost_stack *function_costs_switch(struct function_costs *, size_t thread);
void function_costs_add_events(struct function_costs *, struct cost_stack *, const struct event *,
			       size_t count);

/* Appends its depth, and then its functions, outermost first. If it is deeper than `most`, it appends only 0,
 * and returns false. */
bool cost_stack_list(const struct cost_stack *, size_t most, struct function_ids *);

/* Goes on to `time`, past whole calls of that weight which another table has. False, with nothing done, if
 * the first of them would end an unfinished call. */
bool cost_stack_skip(struct cost_stack *, uint64_t time, uint64_t weight);

/* For frames whose calls another table has. At most so many are left. */
void function_costs_enter_uncounted(struct function_costs *, struct cost_stack *, function_id);
void cost_stack_leave_uncounted(struct cost_stack *, size_t count);

void function_costs_add_table(struct function_costs *, const struct function_costs *other);
