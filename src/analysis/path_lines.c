#include "analysis/path_lines.h"

#include "symbols/dwarf/inlines.h"
#include "symbols/program.h"

static struct source_place line_of_site(const struct profiled_path *path)
{
	struct inlined_chain chain;
	struct source_position positions[DEEPEST_INLINING + 1];
	program_inlined_positions(path->site_program, path->site, &chain, positions);
	function_id caller = chain.count ? chain.functions[chain.count - 1]
					 : program_function(path->site_program, path->site);
	return (struct source_place){function_get(&path->site_program->programs->functions, caller)->file,
				     positions[chain.count].line};
}

/* Adds what one part of a function says of where `wanted` was inlined. False if that contradicts `*found`. */
static bool search_code(struct program *program, const struct symbol *code,
			const struct inlined_chain *wanted, unsigned *found)
{
	struct inlined_chain chain;
	struct source_position positions[DEEPEST_INLINING + 1];
	for (uint64_t address = code->start; address < code->end;
	     address = MAX(chain.valid_until, address + 1)) {
		program_inlined_positions(program, address, &chain, positions);
		if (chain.count < wanted->count ||
		    memcmp(chain.functions, wanted->functions, wanted->count * sizeof(function_id)) != 0)
			continue;
		if (*found && *found != positions[wanted->count - 1].line)
			return false;
		*found = positions[wanted->count - 1].line;
	}
	return true;
}

/* No instruction calls an inlined function, so its copy is looked for in the function that it lies in. */
static unsigned line_of_inlining(const struct call_profiles *profiles, const struct profiled_path *path)
{
	struct inlined_chain wanted = {0};
	const struct profiled_path *host = path;
	for (; host->depth && function_get(profiles->functions, host->function)->traits & FUNCTION_IS_INLINED;
	     host = &profiles->paths.at[host->parent])
		wanted.count++;
	for (size_t i = wanted.count; i--; path = &profiles->paths.at[path->parent])
		wanted.functions[i] = path->function;

	const struct function *function = function_get(profiles->functions, host->function);
	unsigned found = 0;
	if (!wanted.count || !function->start)
		return found;
	const struct symbol_table *table = &function->program->symbols;
	vector_each (code, &table->symbols) /* rare code is often in a cold part */
		if (table->symbols.at[code->whole].start == function->start &&
		    !search_code(function->program, code, &wanted, &found))
			return 0;
	return found;
}

struct source_place path_called_at(const struct call_profiles *profiles, uint32_t index)
{
	const struct profiled_path *path = &profiles->paths.at[index];
	if (path->site_program)
		return line_of_site(path);
	const struct function *caller =
		function_get(profiles->functions, profiles->paths.at[path->parent].function);
	return (struct source_place){caller->file, line_of_inlining(profiles, path)};
}
