/* A sample's stack, while it is put together. */
#pragma once

#include "sample/places.h"

/* Why the outer frames are missing. */
enum cut {
	CUT_NONE,
	CUT_BY_CHAIN_LIMIT,
	CUT_BY_STACK_SIZE,
	CUT_BY_LBR_SIZE,
	CUT_BY_MISSING_RULE,
	CUT_CAUSES,
};

struct backtrace {
	VECTOR(function_id) functions; /* innermost first */
	enum cut cut;
	const struct program *frameless; /* where a walk of frame pointers ended at its first step, or NULL */
};

static inline void backtrace_add(struct backtrace *backtrace, const struct place *place)
{
	vector_reserve(&backtrace->functions, place->count);
	for (size_t i = 0; i < place->count; i++)
		backtrace->functions.at[backtrace->functions.count++] = place->functions[i];
}
