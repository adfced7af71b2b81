#include "analysis/path_lines.h"

#include "symbols/dwarf/inlines.h"
#include "symbols/program.h"

/* The inlined functions at an address that are not hidden, and where it lies in its function and in each. */
struct shown_chain {
	struct inlined_chain inlined;
	struct source_position positions[DEEPEST_INLINING + 1];
};

static void find_chain(const struct call_profiles *profiles, struct program *program, uint64_t address,
		       struct shown_chain *chain)
{
	struct inlined_chain *inlined = &chain->inlined;
	size_t kept = 0;
	program_inlined_positions(program, address, inlined, chain->positions);
	for (size_t i = 0; i < inlined->count; i++) {
		if (profiles->hidden && function_is_hidden(profiles->hidden, inlined->functions[i]))
			continue;
		inlined->functions[kept++] = inlined->functions[i];
		chain->positions[kept] = chain->positions[i + 1];
	}
	inlined->count = kept;
}

static struct source_position line_of_site(const struct call_profiles *profiles,
					   const struct profiled_path *path)
{
	struct shown_chain chain;
	find_chain(profiles, path->site_program, path->site, &chain);
	return chain.positions[chain.inlined.count];
}

/* Adds what one part of a function says of where `wanted` was inlined. False if that contradicts `*found`. */
static bool search_code(const struct call_profiles *profiles, struct program *program,
			const struct symbol *code, const struct inlined_chain *wanted,
			struct source_position *found)
{
	struct shown_chain chain;
	for (uint64_t address = code->start; address < code->end;
	     address = MAX(chain.inlined.valid_until, address + 1)) {
		find_chain(profiles, program, address, &chain);
		if (chain.inlined.count < wanted->count || memcmp(chain.inlined.functions, wanted->functions,
								  wanted->count * sizeof(function_id)) != 0)
			continue;
		if (found->line && found->line != chain.positions[wanted->count - 1].line)
			return false;
		*found = chain.positions[wanted->count - 1];
	}
	return true;
}

/* No instruction calls an inlined function, so its copy is looked for in the function that it lies in. */
static struct source_position line_of_inlining(const struct call_profiles *profiles,
					       const struct profiled_path *path)
{
	const struct function *host = function_get(profiles->functions, path->host);
	struct inlined_chain wanted = {0};
	for (const struct profiled_path *outer = path; outer->function != outer->host;
	     outer = &profiles->paths.at[outer->parent])
		wanted.count++;
	for (size_t i = wanted.count; i--; path = &profiles->paths.at[path->parent])
		wanted.functions[i] = path->function;

	struct source_position found = {0};
	if (!wanted.count || !host->start)
		return found;
	const struct symbol_table *table = &host->program->symbols;
	vector_each (code, &table->symbols) /* rare code is often in a cold part */
		if (table->symbols.at[code->whole].start == host->start &&
		    !search_code(profiles, host->program, code, &wanted, &found))
			return (struct source_position){0};
	return found;
}

struct source_place path_called_at(const struct call_profiles *profiles, uint32_t index)
{
	const struct profiled_path *path = &profiles->paths.at[index];
	struct source_position position =
		path->site_program ? line_of_site(profiles, path) : line_of_inlining(profiles, path);
	return (struct source_place){position.file, position.line};
}
