#include "analysis/compare/runs.h"

uint32_t runs_add_function(struct runs *runs, struct run_function function)
{
	const char *name = names_intern_text(&runs->names, function.name);
	const char *program = names_intern_text(&runs->names, function.program);
	struct map_entry *number = map_put(&runs->numbers, (uintptr_t)name, (uintptr_t)program);
	if (!number->value) {
		const char *ifunc = names_intern_text(&runs->names, function.ifunc ?: "");
		vector_push(&runs->functions, (struct run_function){name, program, ifunc});
		number->value = runs->functions.count;
	}
	return (uint32_t)number->value - 1;
}

uint32_t runs_find_function(const struct runs *runs, const char *name, const char *program)
{
	return (uint32_t)map_get(&runs->numbers, (uintptr_t)names_find(&runs->names, name, strlen(name)),
				 (uintptr_t)names_find(&runs->names, program, strlen(program))) -
	       1;
}

void runs_merge(struct runs *runs, struct runs *more)
{
	AUTO_FREE uint32_t *indices = allocate_zeroed(more->functions.count, sizeof *indices);
	for (size_t i = 0; i < more->functions.count; i++)
		indices[i] = runs_add_function(runs, more->functions.at[i]);
	runs->has_calls = more->has_calls && (runs->has_calls || !runs->list.count);
	runs->weight = more->weight;
	runs->is_event_a_clock |= more->is_event_a_clock;
	runs->lacks_stacks |= more->lacks_stacks;
	if (more->event)
		runs->event = names_intern_text(&runs->names, more->event);
	vector_each (run, &more->list) {
		vector_each (node, &run->nodes)
			node->function = indices[node->function];
		vector_push(&runs->list, *run);
	}
	more->list.count = 0;
}

void runs_free(struct runs *runs)
{
	vector_each (run, &runs->list)
		vector_free(&run->nodes);
	vector_free(&runs->list);
	vector_free(&runs->functions);
	map_free(&runs->numbers);
	names_free(&runs->names);
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
	return b ? greatest_common_divisor(b, a % b) : a;
}

static double period_of_table(const struct runs *runs, double assumed)
{
	enum { FEWEST_ROWS = 3 };
	uint64_t divisor = 0, rows = 0;
	vector_each (run, &runs->list) {
		vector_each (node, &run->nodes) {
			divisor = greatest_common_divisor(divisor, node->self);
			rows += node->self > divisor;
		}
	}
	return rows >= FEWEST_ROWS ? MAX(assumed, (double)divisor) : assumed;
}

double runs_period(const struct runs *runs, double assumed)
{
	double weight = 0, samples = 0;
	if (runs->lacks_stacks)
		return assumed != 0 ? period_of_table(runs, assumed) : 0;
	vector_each (run, &runs->list) {
		vector_each (node, &run->nodes) {
			weight += node->samples ? (double)node->self : 0;
			samples += (double)node->samples;
		}
	}
	bool has_every_event = runs->weight == WEIGHT_PERIOD && weight == samples;
	return runs->has_calls || runs->weight >= WEIGHT_BYTES || samples == 0 || has_every_event
		       ? 0
		       : weight / samples;
}
