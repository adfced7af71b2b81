/* A place in perf script's output: ADDRESS SYMBOL+OFFSET (PROGRAM), of which only the address is sure to
 * be there; and the branch stack that may follow. */
#pragma once

#include "base/names.h"
#include "input/script/words.h"
#include "recording/sample.h"

struct script_frame {
	uint64_t address;
	const char *symbol, *path; /* interned; NULL if absent or unknown */
	bool is_inlined;
	bool is_cookie; /* no place, but the number of a deferred stack */
	bool has_offset, is_at_start;
	bool has_program; /* in parentheses, even if that is [unknown] */
};

/* False unless the text up to `end` starts with an address. */
bool script_frame_parse(struct script_frame *, const char *text, const char *end, struct names *);

/* Where the fields start that perf prints after a place: registers, branches, the instruction. */
const char *script_frame_end(const char *text);

/* Steps to the next FROM/TO/P/... in the text. NULL if there is none. */
const char *script_next_branch(const char *text, struct branch *);

/* The frame in a sample's first line: after fields such as addr and weight, and before phys_addr or a page
 * size. */
struct word script_own_frame(const char *text, const char *end);
