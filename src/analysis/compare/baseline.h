/* All that --baseline names, as the runs of one side. */
#pragma once

#include "analysis/compare/runs.h"
#include "base/error.h"

/* What a gate judges: the whole and each function, or only the whole. */
enum gate_scope { GATE_FUNCTIONS, GATE_WHOLE, GATE_SCOPES };
extern const char *const gate_scope_names[GATE_SCOPES];

/* All zeros is none. */
struct baseline {
	struct runs runs;
	char *name; /* for messages: "base.pprof", or "a.data and 4 more" */
};

/* Refuses runs of another weight or event, which cannot be compared. Their trees are not looked at. */
bool baseline_check_alike(const struct baseline *, const struct runs *other, const char *other_name,
			  struct warnings *, struct error *);
void baseline_free(struct baseline *);
