/* Picks the functions that are worth annotating. */
#pragma once

#include "analysis/sites.h"
#include "symbols/patterns.h"

/* A function, with the finished sites that lie in it. */
struct hot_function {
	struct site *const *sites;
	size_t site_count;
	struct cost cost;
};

struct hot_functions {
	struct hot_function *at; /* heaviest first */
	size_t count, capacity;
};

/* Picks the functions that the patterns match. If there are none, as when the patterns name an inlined
 * function or one without weight of its own, picks the few that have nearly all of the weight. To be
 * freed. */
struct hot_functions hot_functions_pick(const struct sites *, struct patterns *);
