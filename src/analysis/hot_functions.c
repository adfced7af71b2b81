#include "analysis/hot_functions.h"

enum { MOST_FUNCTIONS = 10, ENOUGH_PERCENT = 90 };

static int heaviest_first(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;
	return a->cost.weight != b->cost.weight ? COMPARE(b->cost.weight, a->cost.weight)
						: COMPARE(a->sites, b->sites);
}

static struct hot_functions list_functions(const struct sites *sites)
{
	struct hot_functions all = {0};
	vector_each (site, &sites->all) {
		if (!all.count || (*site)->function != site[-1]->function)
			vector_push(&all, (struct hot_function){site});
		vector_last(&all).site_count++;
		cost_add(&vector_last(&all).cost, (*site)->cost);
	}
	vector_sort(&all, heaviest_first);
	return all;
}

static bool has_code(const struct hot_function *function)
{
	return (function->cost.weight || function->cost.count) &&
	       function->sites[function->site_count - 1]->program;
}

struct hot_functions hot_functions_pick(const struct sites *sites, struct patterns *patterns)
{
	struct hot_functions all = list_functions(sites), picked = {0};
	double whole = 0, shown = 0;
	vector_each (function, &all) {
		if (!has_code(function))
			continue;
		whole += (double)function->cost.weight;
		if (patterns->globs->count && patterns_match(patterns, function->sites[0]->function))
			vector_push(&picked, *function);
	}
	bool has_matches = picked.count;
	vector_each (function, &all) {
		if (has_matches || picked.count == MOST_FUNCTIONS ||
		    100 * shown > (double)ENOUGH_PERCENT * whole)
			break;
		if (has_code(function)) {
			vector_push(&picked, *function);
			shown += (double)function->cost.weight;
		}
	}
	vector_free(&all);
	return picked;
}
