/* Which functions --hide names: by their own names, as patterns.h matches them, or by their programs'. For
 * one thread. */
#pragma once

#include "symbols/patterns.h"

struct hide_request {
	struct globs hidden;
	struct globs shown; /* those that were given with a "!": if there are any, all else is hidden */
};

struct hidden_functions {
	struct functions *functions;
	struct patterns hidden, shown;
	struct patterns *selected;
	VECTOR(uint8_t) verdicts; /* by function; see enum pattern_verdict */
};

/* What `selected` matches is never hidden. */
void hidden_functions_init(struct hidden_functions *, const struct hide_request *, struct patterns *selected);
void hidden_functions_deinit(struct hidden_functions *);

static inline bool hides_anything(const struct hide_request *request)
{
	return request->hidden.count || request->shown.count;
}

bool function_is_hidden(struct hidden_functions *, function_id);
