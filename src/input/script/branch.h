/* A branch as `perf script --itrace=b` prints it: FLAGS PLACE => PLACE. */
#pragma once

#include "input/script/frame.h"

enum branch_flag {
	IS_BRANCH = 1 << 0,
	IS_CALL = 1 << 1,
	IS_RETURN = 1 << 2,
	IS_CONDITIONAL = 1 << 3,
	IS_SYSTEM = 1 << 4,
	IS_ASYNCHRONOUS = 1 << 5,
	IS_INTERRUPT = 1 << 6,
	IS_ABORT = 1 << 7,
	STARTS_TRACE = 1 << 8,
	ENDS_TRACE = 1 << 9,
};

struct script_branch {
	unsigned flags; /* 0 if the text has none */
	struct script_frame from, to;
};

/* The text holds " => ". */
bool script_branch_parse(struct script_branch *, const char *text, struct names *);

/* For text without flags, from where the branch goes. */
unsigned script_branch_guess_flags(const struct script_branch *);
