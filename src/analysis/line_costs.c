#include "analysis/line_costs.h"

void line_finder_frames(struct line_finder *finder, struct program *program, uint64_t address,
			struct inlined_chain *chain, struct source_position positions[DEEPEST_INLINING + 1])
{
	program_inlined_positions(program, address, chain, positions);
	size_t kept = 0;
	for (size_t i = 0; i < chain->count; i++) {
		if (finder->hidden && function_is_hidden(finder->hidden, chain->functions[i]))
			continue;
		chain->functions[kept++] = chain->functions[i];
		positions[kept] = positions[i + 1];
	}
	chain->count = kept;
}

static struct source_position shown_position(struct line_finder *finder, struct program *program,
					     uint64_t address)
{
	if (!finder->hidden)
		return program_line(program, address);
	struct inlined_chain chain;
	struct source_position positions[DEEPEST_INLINING + 1];
	line_finder_frames(finder, program, address, &chain, positions);
	return positions[chain.count];
}

struct source_line line_finder_line(struct line_finder *finder, struct program *program, uint64_t address)
{
	struct source_position position =
		program ? shown_position(finder, program, address) : (struct source_position){0};
	return (struct source_line){sources_find(&finder->sources, program, position.file), position.line};
}

static int heaviest_first(const void *left, const void *right)
{
	const struct line_cost *a = left, *b = right;
	if (a->cost.weight != b->cost.weight)
		return COMPARE(b->cost.weight, a->cost.weight);
	return a->cost.count != b->cost.count ? COMPARE(b->cost.count, a->cost.count)
					      : COMPARE(a->order, b->order);
}

static void add_to_row(struct line_costs *costs, struct map *row_numbers, struct line_finder *finder,
		       const struct site *site, bool is_origin)
{
	if (!site->cost.weight && !site->cost.count)
		return;
	struct source_line line = line_finder_line(finder, site->program, site->address);
	uint64_t function = is_origin || !line.source ? site->function : FUNCTION_NONE;
	struct map_entry *number =
		map_put(row_numbers,
			line.source ? (uintptr_t)line.source : (uintptr_t)(is_origin ? site->program : NULL),
			function << 32 | line.number);
	if (!number->value) {
		vector_push(&costs->rows,
			    (struct line_cost){line, .heaviest = site, .order = costs->rows.count,
					       .is_origin = is_origin});
		number->value = costs->rows.count;
	}
	struct line_cost *row = &costs->rows.at[number->value - 1];
	cost_add(&row->cost, site->cost);
	if (site->cost.weight > row->heaviest->cost.weight)
		row->heaviest = site;
}

void line_costs_add_up(struct line_costs *costs, const struct code_costs *code, struct line_finder *finder)
{
	struct map row_numbers = {0};
	vector_each (site, &code->sites.all)
		if (!site_is_made_up(code->sites.functions, *site))
			add_to_row(costs, &row_numbers, finder, *site, false);
	vector_each (site, &code->origins.all)
		add_to_row(costs, &row_numbers, finder, *site, true);
	map_free(&row_numbers);
	vector_sort(&costs->rows, heaviest_first);
}

void line_costs_free(struct line_costs *costs)
{
	vector_free(&costs->rows);
}
