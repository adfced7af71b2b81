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

void line_costs_add_up(struct line_costs *costs, const struct sites *sites, struct line_finder *finder)
{
	struct map row_numbers = {0};
	vector_each (each, &sites->all) {
		const struct site *site = *each;
		if (!site->cost.weight && !site->cost.count)
			continue;
		struct source_line line = line_finder_line(finder, site->program, site->address);
		struct map_entry *number = map_put(&row_numbers, (uintptr_t)line.source,
						   line.source ? line.number : site->function);
		if (!number->value) {
			vector_push(&costs->rows,
				    (struct line_cost){line, .heaviest = site, .order = costs->rows.count});
			number->value = costs->rows.count;
		}
		struct line_cost *row = &costs->rows.at[number->value - 1];
		cost_add(&row->cost, site->cost);
		if (site->cost.weight > row->heaviest->cost.weight)
			row->heaviest = site;
	}
	map_free(&row_numbers);
	vector_sort(&costs->rows, heaviest_first);
}

void line_costs_free(struct line_costs *costs)
{
	vector_free(&costs->rows);
}
