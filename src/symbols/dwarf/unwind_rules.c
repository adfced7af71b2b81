#include "symbols/dwarf/unwind_rules.h"

#include "symbols/program.h"

#include <dwarf.h>

static struct unwind_step keep_step(struct arena *arena, const Dwarf_Op *operations, size_t count, int target)
{
	uint8_t last = operations[count - 1].atom;
	return (struct unwind_step){
		.operations = memcpy(arena_allocate(arena, count * sizeof *operations), operations,
				     count * sizeof *operations),
		.count = (uint32_t)count,
		.target = (uint8_t)target,
		.gives_address = last != DW_OP_stack_value && last != DW_OP_regx,
	};
}

/* Of the registers that are undefined, only the return address is taken at its word: libdw calls
 * undefined all that the ABI lets a callee change, and on x86-64 also %rbx. */
static struct unwind_rule *compile(struct arena *arena, Dwarf_Frame *frame)
{
	struct unwind_step steps[UNWIND_REGISTERS];
	struct unwind_rule rule = {0};
	Dwarf_Op room[3], *operations;
	size_t count;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame);
	if (return_register < 0 || return_register >= UNWIND_REGISTERS ||
	    dwarf_frame_cfa(frame, &operations, &count) || !count)
		return NULL;
	rule.return_register = (uint8_t)return_register;
	rule.frame_address = keep_step(arena, operations, count, 0);
	rule.frame_address.gives_address = false;

	for (int i = 0; i < UNWIND_REGISTERS; i++) {
		if (dwarf_frame_register(frame, i, room, &operations, &count))
			continue;
		if (count)
			steps[rule.count++] = keep_step(arena, operations, count, i);
		else if (i == return_register && operations)
			rule.is_outermost = true;
	}
	struct unwind_rule *kept = arena_allocate(arena, sizeof rule + rule.count * sizeof *steps);
	*kept = rule;
	memcpy(kept->steps, steps, rule.count * sizeof *steps);
	return kept;
}

static bool has_debug_frame(const struct elf_file *file)
{
	struct elf_section section;
	return elf_file_find_section(file, ".debug_frame", &section) ||
	       elf_file_find_section(file, ".zdebug_frame", &section);
}

static struct unwind_rule *find_rule(struct program *program, uint64_t address)
{
	struct unwind_rules *rules = &program->unwind_rules;
	if (!rules->is_opened && program->file.elf)
		rules->eh_frame = dwarf_getcfi_elf(program->file.elf);
	rules->is_opened = true;

	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (dwarf_cfi_addrframe(rules->eh_frame, address, &frame) == 0)
		return compile(&rules->arena, frame);
	if ((has_debug_frame(&program->file) || has_debug_frame(&program->debug_file)) &&
	    dwarf_cfi_addrframe(dwarf_getcfi(debug_info_open(program)), address, &frame) == 0)
		return compile(&rules->arena, frame);
	return NULL;
}

const struct unwind_rule *program_unwind_rule(struct program *program, uint64_t address)
{
	enum { NO_RULE = 1 };
	program_load(program);
	pthread_mutex_lock(&program->lock);
	struct map_entry *entry = map_put(&program->unwind_rules.by_address, address, 0);
	if (!entry->value && !(entry->pointer = find_rule(program, address)))
		entry->value = NO_RULE;
	const struct unwind_rule *rule = entry->value == NO_RULE ? NULL : entry->pointer;
	pthread_mutex_unlock(&program->lock);
	return rule;
}

void unwind_rules_free(struct unwind_rules *rules)
{
	dwarf_cfi_end(rules->eh_frame);
	map_free(&rules->by_address);
	arena_free(&rules->arena);
}
