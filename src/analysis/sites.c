#include "analysis/sites.h"

#include "symbols/program.h"

struct site *sites_find(struct sites *sites, function_id function, struct program *program, uint64_t address)
{
	uint64_t program_number = program ? (uint64_t)program->index + 1 : 0;
	struct map_entry *entry = map_put(&sites->by_address, address, program_number << 32 | function);
	if (!entry->pointer) {
		struct site *site = entry->pointer = arena_allocate(&sites->arena, sizeof *site);
		*site = (struct site){function, (uint32_t)sites->all.count, program, address};
		vector_push(&sites->all, site);
	}
	return entry->pointer;
}

static void decode_site(struct sites *sites, struct site *site, const struct code_range *range)
{
	struct cursor bytes = range->bytes;
	struct instruction instruction;
	cursor_bytes(&bytes, site->address - range->address);
	if (!arch_decode(range->architecture, &sites->decoder, &bytes, &instruction))
		instruction = (struct instruction){.size = 1};
	site->size = (uint8_t)instruction.size;
	site->is_conditional = instruction.kind == INSTRUCTION_CONDITIONAL;
}

/* Links the range's instructions, and returns the last. */
static struct site *link_sites(struct sites *sites, struct site *site, const struct code_range *range)
{
	instruction_decoder_reset(&sites->decoder);
	for (uint32_t left = range->instructions;; site = site->next) {
		if (!site->size)
			decode_site(sites, site, range);
		if (!--left)
			return site;
		if (!site->next)
			site->next =
				sites_find(sites, site->function, site->program, site->address + site->size);
	}
}

struct range_cost *sites_find_range(struct sites *sites, const struct code_range *range)
{
	const struct function *function = function_get(sites->functions, range->function);
	struct site *first = sites_find(sites, range->function, function->program, range->address);
	struct map_entry *entry = map_put(
		&sites->ranges_by_start, (uintptr_t)first + range->ends_in_taken_branch, range->instructions);
	if (!entry->pointer) {
		struct range_cost *cost = entry->pointer = arena_allocate(&sites->arena, sizeof *cost);
		*cost = (struct range_cost){.first = first,
					    .last = link_sites(sites, first, range),
					    .instructions = range->instructions,
					    .ends_in_taken_branch = range->ends_in_taken_branch};
		vector_push(&sites->ranges, cost);
	}
	return entry->pointer;
}

static void share_out(const struct range_cost *range)
{
	struct site *site = range->first;
	for (uint32_t i = 0; i < range->instructions; i++, site = site->next) {
		site->runs += range->runs;
		cost_add(&site->cost,
			 (struct cost){share_of_weight(range->weight, range->instructions, i), range->runs});
	}
	range->last->times_taken += range->ends_in_taken_branch ? range->runs : 0;
}

static int compare_functions(struct functions *functions, function_id left, function_id right)
{
	const struct function *a = function_get(functions, left), *b = function_get(functions, right);
	if (a == b)
		return 0;
	if (a->program != b->program)
		return COMPARE(a->program ? a->program->index + 1 : 0,
			       b->program ? b->program->index + 1 : 0);
	return a->start != b->start ? COMPARE(a->start, b->start)
				    : strcmp(function_name(functions, left), function_name(functions, right));
}

int sites_compare(struct functions *functions, const struct site *a, const struct site *b)
{
	int order = compare_functions(functions, a->function, b->function);
	if (order)
		return order;
	return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->number, b->number);
}

static int by_function_then_address(const void *left, const void *right, void *functions)
{
	return sites_compare(functions, *(void *const *)left, *(void *const *)right);
}

void sites_finish(struct sites *sites)
{
	vector_each (range, &sites->ranges)
		share_out(*range);
	if (sites->all.count)
		qsort_r(sites->all.at, sites->all.count, vector_item_size(&sites->all),
			by_function_then_address, sites->functions);
}

void sites_free(struct sites *sites)
{
	vector_free(&sites->all);
	vector_free(&sites->ranges);
	map_free(&sites->by_address);
	map_free(&sites->ranges_by_start);
	instruction_decoder_free(&sites->decoder);
	arena_free(&sites->arena);
}
