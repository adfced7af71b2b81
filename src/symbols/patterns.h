/* Matches functions to the names that a user typed. A pattern is a glob, and means the function as its source
 * names it: any of the decorations in name.h may be left out, and any alias will do. For one thread. */
#pragma once

#include "symbols/aliases.h"

struct globs {
	const char **at;
	size_t count, capacity;
};

enum pattern_verdict { PATTERN_UNTESTED, PATTERN_MATCHES, PATTERN_DIFFERS };

struct patterns {
	const struct globs *globs;
	struct functions *functions;
	VECTOR(uint8_t) verdicts; /* by function */
	bool *has_matched;	  /* by glob */
	struct aliases aliases;
};

void patterns_init(struct patterns *, const struct globs *, struct functions *);
void patterns_deinit(struct patterns *);

/* The slow part of patterns_match(). */
bool patterns_test(struct patterns *, function_id);

static inline enum pattern_verdict patterns_verdict(const struct patterns *patterns, function_id function)
{
	return function < patterns->verdicts.count ? patterns->verdicts.at[function] : PATTERN_UNTESTED;
}

static inline bool patterns_match(struct patterns *patterns, function_id function)
{
	enum pattern_verdict verdict = patterns_verdict(patterns, function);
	return likely(verdict != PATTERN_UNTESTED) ? verdict == PATTERN_MATCHES
						   : patterns_test(patterns, function);
}

/* For a glob that matched nothing: "; did you mean NAME?", of the functions tested so far, or "". To be
 * freed. */
char *patterns_hint(const struct patterns *, const char *glob);

/* Names such as "[syscall]" and "operator*" are globs by accident, so the text itself matches too. */
bool glob_matches(const char *glob, const char *text);
