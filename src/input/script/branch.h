/* A branch as `perf script --itrace=b` prints it: FLAGS INDENTED-NAME PLACE => PLACE. The name is
 * from -F callindent. Either the flags or the target may be absent. */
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

/* Text does not tell the length of a call, which is at least 2 bytes and seldom more than 8. */
enum { SHORTEST_CALL = 2, CALL_LENGTH_SLACK = 6 };

struct script_branch {
	unsigned flags; /* 0 if the text has none */
	struct script_frame from, to;
	bool has_target;
};

/* Whether the text after a heading is meant as a branch, even if it cannot be parsed. */
bool is_branch_text(const char *text);

bool script_branch_parse(struct script_branch *, const char *text, struct names *);

/* For text without flags, from where the branch goes. */
unsigned script_branch_guess_flags(const struct script_branch *);
