#include "symbols/dwarf/landing_pads.h"

#include "symbols/code.h"

static const struct call_sites *sites_around(struct landing_pads *pads, struct program *program,
					     uint64_t address)
{
	static const struct call_sites none;
	program_load(program);
	const struct frame_description *with_landing_pads = program->with_landing_pads.at;
	size_t before =
		count_while(i, program->with_landing_pads.count, with_landing_pads[i].start <= address);
	if (!before || address >= with_landing_pads[before - 1].end)
		return &none;

	const struct frame_description *function = &with_landing_pads[before - 1];
	struct map_entry *entry = map_put(&pads->sites_by_table, (uintptr_t)function, 0);
	if (!entry->pointer) {
		struct located_bytes table = {program_bytes(program, function->call_site_table),
					      function->call_site_table,
					      program->file.header.e_ident[EI_CLASS] == ELFCLASS64};
		entry->pointer = NEW(struct call_sites);
		eh_call_sites_read(table, function->start, entry->pointer);
	}
	return entry->pointer;
}

uint64_t landing_pad_for(struct landing_pads *pads, struct program *program, uint64_t address)
{
	const struct call_sites *sites = sites_around(pads, program, address);
	size_t before = count_while(i, sites->count, sites->at[i].start <= address);
	return before && address < sites->at[before - 1].end ? sites->at[before - 1].landing_pad : 0;
}

static bool follows_set_jump(struct program *program, uint64_t address)
{
	struct instruction call;
	if (!code_call_ends_at(program, address, &call) || call.kind != INSTRUCTION_CALL)
		return false;
	function_id callee = program_function(program, address + (uint64_t)call.displacement);
	return function_get(&program->programs->functions, callee)->traits & FUNCTION_SETS_JUMP;
}

bool is_landing_place(struct landing_pads *pads, struct program *program, uint64_t address)
{
	vector_each (site, sites_around(pads, program, address))
		if (site->landing_pad == address)
			return true;
	return follows_set_jump(program, address);
}

void landing_pads_free(struct landing_pads *pads)
{
	map_each (entry, &pads->sites_by_table) {
		struct call_sites *sites = entry->pointer;
		vector_free(sites);
		free(sites);
	}
	map_free(&pads->sites_by_table);
}
