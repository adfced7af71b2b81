/* What is missing from a text or wrong with it. The first pass shows every item to these checks, which then
 * warn, or refuse a text that could only give wrong stacks. */
#pragma once

#include "input/script/branch.h"
#include "input/script/scanner.h"

/* Lines of one kind, of which a message shows the first. */
struct quoted_lines {
	uint64_t count, first_number;
	char *first_text;
};

/* All zeros to begin with. */
struct script_checks {
	struct quoted_lines unreadable, fragments, losses, trace_errors;
	uint64_t lost_samples;

	uint64_t branches, without_flags, without_target;
	uint64_t calls, returns, jumps;	    /* by their flags */
	struct map sources, return_targets; /* the addresses of branches without flags */
	uint64_t unreadable_branches, branches_as_samples;
	bool is_of_trace; /* it has lines that only a hardware trace gives */

	uint64_t ticks, early_ticks; /* samples of a clock */
	struct map last_ticks;	     /* by event, thread and CPU: the time of the last that was not early */
};

/* `branch` is what an ITEM_BRANCH holds, or NULL if that is unreadable. */
void script_checks_add(struct script_checks *, const struct item *, const struct script_branch *branch);

/* Warns or fails, and frees the checks. */
bool script_checks_finish(struct script_checks *, const struct script *, struct error *);
