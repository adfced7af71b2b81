/* Guesses where a thread's branches go, for text that gives only their flags and sources. perf script leaves
 * the targets out whenever -F is given without addr. */
#pragma once

#include "input/script/branch.h"

/* All zeros to begin with. */
struct target_guesser {
	VECTOR(struct script_frame) callers; /* where the open calls will return to */
	struct script_frame resumption;	     /* where tracing will go on; no address if that is unknown */
};

/* Sets the target of `branch`. `next` is the source of the thread's next branch, or all zeros. */
void guess_target(struct target_guesser *, struct script_branch *branch, const struct script_frame *next);

/* Forgets the open calls, and frees what they took. */
void target_guesser_reset(struct target_guesser *);
