#include "analysis/cost_order.h"

struct sort_key {
	uint64_t figure;
	const char *text;
	size_t row;
};

static struct sort_key key_of(const struct function_cost *cost, enum sort_column column)
{
	switch (column) {
	case SORT_TOTAL: return (struct sort_key){cost->total, ""};
	case SORT_CALLS: return (struct sort_key){cost->calls.count, ""};
	case SORT_MEDIAN: return (struct sort_key){cost->calls.median, ""};
	case SORT_P99: return (struct sort_key){cost->calls.p99, ""};
	case SORT_MAX: return (struct sort_key){cost->calls.max, ""};
	case SORT_FUNCTION: return (struct sort_key){0, cost->name};
	case SORT_PROGRAM: return (struct sort_key){0, cost->program};
	default: return (struct sort_key){cost->self, ""};
	}
}

static int by_key(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;
	return COMPARE(b->figure, a->figure) ?: strcmp(a->text, b->text) ?: COMPARE(a->row, b->row);
}

struct cost_rows costs_sorted(const struct function_costs *costs, enum sort_column column)
{
	VECTOR(struct sort_key) keys = {0};
	struct cost_rows rows = {0};
	for (size_t row = 0; row < costs->rows.count; row++) {
		vector_push(&keys, key_of(costs->rows.at[row], column));
		vector_last(&keys).row = row;
	}
	vector_sort(&keys, by_key);
	vector_each (key, &keys)
		vector_push(&rows, costs->rows.at[key->row]);
	vector_free(&keys);
	return rows;
}
