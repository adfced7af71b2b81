#include "analysis/sites.h"

#include "symbols/program.h"

enum { SITE_PAGE_SIZE = 32 };

/* The sites of one function in a few bytes of code. A large program has millions of sites, and this way most
 * are found without hashing and put in order without sorting. */
struct site_page {
	function_id function;
	uint32_t number; /* in order of appearance */
	struct program *program;
	uint64_t start;
	struct site *sites[SITE_PAGE_SIZE];
};

static struct site_page *find_page(struct sites *sites, function_id function, struct program *program,
				   uint64_t start)
{
	struct site_page *page = sites->last_page;
	if (page && page->start == start && page->function == function && page->program == program)
		return page;
	uint64_t program_number = program ? (uint64_t)program->index + 1 : 0;
	struct map_entry *entry = map_put(&sites->pages_by_address, start, program_number << 32 | function);
	if (!entry->pointer) {
		page = entry->pointer = arena_allocate(&sites->arena, sizeof *page);
		*page = (struct site_page){function, (uint32_t)sites->pages.count, program, start};
		vector_push(&sites->pages, page);
	}
	return sites->last_page = entry->pointer;
}

struct site *sites_find(struct sites *sites, function_id function, struct program *program, uint64_t address)
{
	size_t offset = address % SITE_PAGE_SIZE;
	struct site **site = &find_page(sites, function, program, address - offset)->sites[offset];
	if (!*site) {
		*site = arena_allocate(&sites->arena, sizeof **site);
		**site = (struct site){.function = function, .program = program, .address = address};
	}
	return *site;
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

static bool is_in_plt(const struct program *program, uint64_t address)
{
	struct elf_section plt;
	return program->file.elf && elf_file_find_section(&program->file, ".plt", &plt) &&
	       address - plt.header.sh_addr < plt.header.sh_size;
}

struct range_cost *sites_find_range(struct sites *sites, const struct code_range *range)
{
	const struct function *function = function_get(sites->functions, range->function);
	struct site *first = sites_find(sites, range->function, function->program, range->address);
	struct map_entry *entry = map_put(&sites->ranges_by_start, (uintptr_t)first, range->instructions);
	if (!entry->pointer) {
		struct range_cost *cost = entry->pointer = arena_allocate(&sites->arena, sizeof *cost);
		*cost = (struct range_cost){.first = first,
					    .last = link_sites(sites, first, range),
					    .function = range->function,
					    .instructions = range->instructions,
					    .is_in_plt = range->is_hidden_stub &&
							 is_in_plt(function->program, range->address)};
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
	range->last->times_taken += range->times_taken;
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

static int by_function_then_address(const void *left, const void *right, void *functions)
{
	const struct site_page *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare_functions(functions, a->function, b->function);
	if (order)
		return order;
	if (!a->program != !b->program)
		return a->program ? 1 : -1;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->number, b->number);
}

void sites_finish(struct sites *sites)
{
	vector_each (range, &sites->ranges)
		share_out(*range);
	if (sites->pages.count)
		qsort_r(sites->pages.at, sites->pages.count, vector_item_size(&sites->pages),
			by_function_then_address, sites->functions);
	vector_each (page, &sites->pages) {
		vector_reserve(&sites->all, SITE_PAGE_SIZE);
		for (size_t i = 0; i < SITE_PAGE_SIZE; i++) {
			sites->all.at[sites->all.count] = (*page)->sites[i];
			sites->all.count += (*page)->sites[i] != NULL;
		}
	}
	for (size_t i = 0; i < sites->all.count; i++)
		sites->all.at[i]->number = (uint32_t)i;
}

void sites_free(struct sites *sites)
{
	vector_free(&sites->all);
	vector_free(&sites->ranges);
	vector_free(&sites->pages);
	map_free(&sites->pages_by_address);
	map_free(&sites->ranges_by_start);
	instruction_decoder_free(&sites->decoder);
	arena_free(&sites->arena);
}
