/* The csv output of an earlier run, and how this run compares with it. */
#pragma once

#include "analysis/function_costs.h"
#include "base/error.h"

enum { CSV_FORMAT = 1 };

/* A function's self weight, or the whole. The unnamed functions of a program count as one. */
struct change {
	const char *function, *program;
	uint64_t before, after;
};

/* All zeros is an empty one. */
struct baseline {
	enum weight weight;
	const char *event; /* or NULL */
	VECTOR(struct change) rows;
	struct arena texts;
};

bool baseline_read(struct baseline *, const char *path, struct warnings *, struct error *);
void baseline_free(struct baseline *);

/* The same for text in UTF-8. */
bool baseline_parse(struct baseline *, const char *text, const char *path, struct warnings *, struct error *);

struct comparison {
	struct change whole;
	VECTOR(struct change) regressions; /* of functions that matter, those that added most first */
	struct names names;
};

struct comparison baseline_compare(const struct baseline *, const struct function_costs *,
				   double most_percent);
void comparison_free(struct comparison *);

static inline double change_percent(const struct change *change)
{
	return change->before
		       ? 100 * ((double)change->after - (double)change->before) / (double)change->before
		       : 0;
}

static inline bool change_exceeds(const struct change *change, double most_percent)
{
	return change->after > change->before && (!change->before || change_percent(change) > most_percent);
}
