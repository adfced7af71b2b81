/* The orders that --sort can give a table of functions. */
#pragma once

#include "analysis/function_costs.h"

struct cost_rows {
	const struct function_cost **at;
	size_t count, capacity;
};

/* The finished rows: figures from the largest down, names from A on, and ties by self weight. To be freed. */
struct cost_rows costs_sorted(const struct function_costs *, enum sort_column);
