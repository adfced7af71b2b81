#include "sample/unwinder.h"

#include "base/text.h"
#include "sample/dwarf_expression.h"

enum { MOST_FRAMES = 1 << 14 }; /* more than perf's largest copy of a stack can hold */

enum unwind_outcome { FOUND_CALLER, FOUND_END, FOUND_NOTHING };

bool unwind_is_possible(const struct sample *sample)
{
	return dwarf_machine_can_load(sample);
}

/* A register that cannot be restored stays as it is: epilogues pop registers without saying so. */
static enum unwind_outcome step_by_rule(struct dwarf_machine *machine, const struct unwind_rule *rule)
{
	const struct arch_registers *conventions = machine->conventions;
	uint64_t frame_address, values[UNWIND_REGISTERS];
	if (rule->is_outermost)
		return FOUND_END;
	if (!dwarf_machine_evaluate(machine, &rule->frame_address, 0, &frame_address))
		return FOUND_NOTHING;
	bool has_return_address = conventions->link_register;
	for (size_t i = 0; i < rule->count; i++) {
		const struct unwind_step *step = &rule->steps[i];
		values[i] = machine->registers[step->target];
		bool is_restored = dwarf_machine_evaluate(machine, step, frame_address, &values[i]);
		if (step->target == rule->return_register)
			has_return_address = is_restored;
	}
	machine->registers[conventions->stack_pointer] = frame_address;
	for (size_t i = 0; i < rule->count; i++)
		machine->registers[rule->steps[i].target] = values[i];
	machine->registers[conventions->program_counter] = machine->registers[rule->return_register];
	return has_return_address ? FOUND_CALLER : FOUND_NOTHING;
}

/* For code without rules, such as a JIT's. Wrong guesses end at an address that nothing maps. */
static enum unwind_outcome step_by_frame_pointer(struct dwarf_machine *machine)
{
	const struct arch_registers *conventions = machine->conventions;
	uint64_t *registers = machine->registers, frame = registers[conventions->frame_pointer];
	if (frame < registers[conventions->stack_pointer] || frame % conventions->word_size ||
	    !dwarf_machine_read(machine, frame, &registers[conventions->frame_pointer]) ||
	    !dwarf_machine_read(machine, frame + conventions->word_size,
				&registers[conventions->program_counter]))
		return FOUND_NOTHING;
	registers[conventions->stack_pointer] = frame + 2 * conventions->word_size;
	return FOUND_CALLER;
}

/* Linkers leave some PLT entries without rules. An entry has done nothing to the stack. */
static enum unwind_outcome step_from_stub(struct dwarf_machine *machine)
{
	const struct arch_registers *conventions = machine->conventions;
	uint64_t *registers = machine->registers;
	if (conventions->link_register) {
		registers[conventions->program_counter] = registers[conventions->link_register];
		return FOUND_CALLER;
	}
	uint64_t top = registers[conventions->stack_pointer];
	registers[conventions->stack_pointer] += conventions->word_size;
	return dwarf_machine_read(machine, top, &registers[conventions->program_counter]) ? FOUND_CALLER
											  : FOUND_NOTHING;
}

static const struct function *function_at(const struct place *place)
{
	return function_get(&place->program->programs->functions, place->functions[place->count - 1]);
}

static bool is_stub(const struct place *place)
{
	return place->program && function_at(place)->traits & FUNCTION_IS_STUB;
}

/* With -X perf, CPython enters each Python function through a few instructions that bear its name. On x86-64,
 * some versions set no frame pointer there, and only align the stack by one word for their call. */
static bool is_frameless_python(const struct dwarf_machine *machine, const struct place *place)
{
	const struct arch_registers *conventions = machine->conventions;
	return place->program && program_is_generated(place->program) && !conventions->link_register &&
	       machine->registers[conventions->frame_pointer] !=
		       machine->registers[conventions->stack_pointer] &&
	       function_at(place)->symbol && starts_with(function_at(place)->symbol, "py::");
}

static const struct signal_trampoline *trampoline_at(const struct dwarf_machine *machine,
						     const struct place *place, uint64_t back)
{
	if (!place->program || (place->program->kind != PROGRAM_VDSO && place->rule))
		return NULL;
	struct cursor bytes = program_bytes(place->program, place->address + back);
	for (size_t i = 0; i < machine->conventions->trampoline_count; i++) {
		const struct signal_trampoline *known = &machine->conventions->trampolines[i];
		if (cursor_left(&bytes) >= known->code_size &&
		    memcmp(bytes.at, known->code, known->code_size) == 0)
			return known;
	}
	return NULL;
}

static enum unwind_outcome step_by_context(struct dwarf_machine *machine,
					   const struct signal_trampoline *trampoline)
{
	uint64_t saved = machine->registers[machine->conventions->stack_pointer] + trampoline->context;
	for (size_t i = 0; i <= machine->conventions->program_counter; i++) {
		size_t slot = trampoline->slots ? trampoline->slots[i] : i;
		if (!dwarf_machine_read(machine, saved + slot * machine->conventions->word_size,
					&machine->registers[i]))
			return FOUND_NOTHING;
	}
	return FOUND_CALLER;
}

/* The dynamic linker's entry has no rule to say that it is the end. */
static bool is_program_entry(const struct place *place)
{
	enum { LONGEST_ENTRY = 128 };
	return place->program && place->program->kind == PROGRAM_FILE &&
	       place->program->file.header.e_entry &&
	       place->address - place->program->file.header.e_entry < LONGEST_ENTRY;
}

/* Moves the processor to the caller. `*back` is 1 where its program counter is a return address. */
static enum unwind_outcome step(struct dwarf_machine *machine, struct place *place, uint64_t *back)
{
	const struct unwind_rule *rule = place_rule(place);
	const struct signal_trampoline *trampoline = trampoline_at(machine, place, *back);
	if (trampoline) {
		*back = 0;
		return step_by_context(machine, trampoline);
	}
	bool has_called = *back;
	*back = !(rule && rule->is_signal_frame);
	if (rule)
		return step_by_rule(machine, rule);
	if (is_stub(place))
		return step_from_stub(machine);
	if (has_called && is_frameless_python(machine, place)) {
		machine->registers[machine->conventions->stack_pointer] += machine->conventions->word_size;
		return step_from_stub(machine);
	}
	return is_program_entry(place) ? FOUND_END : step_by_frame_pointer(machine);
}

/* Halfway through an exec, the registers are still those of the program before, whose stack is gone. */
static bool is_left_from_exec(const struct sample *sample)
{
	const struct address_space *space = space_view_at(sample->thread->process->space, sample->time).space;
	return sample->is_in_kernel && space && space->previous && !cursor_left(&sample->user_stack);
}

void unwind(struct places *places, const struct sample *sample, struct backtrace *backtrace)
{
	struct dwarf_machine machine;
	dwarf_machine_load(&machine, sample);
	const struct arch_registers *conventions = machine.conventions;
	const uint64_t *counter = &machine.registers[conventions->program_counter];
	const uint64_t *stack_pointer = &machine.registers[conventions->stack_pointer];
	struct place *place = places_find(places, *counter & conventions->code_mask, false);
	uint64_t back = 0;
	if (!place->program && is_left_from_exec(sample))
		return;
	for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
		uint64_t callee = *counter, callee_stack = *stack_pointer;
		backtrace_add(backtrace, place);
		machine.has_read_past_stack = false;
		enum unwind_outcome outcome = step(&machine, place, &back);
		if (outcome == FOUND_END || (outcome == FOUND_CALLER && !*counter && place->rule))
			return;
		if (outcome == FOUND_NOTHING || (*counter == callee && *stack_pointer == callee_stack))
			break;
		struct place *caller = places_find(places, (*counter & conventions->code_mask) - back, false);
		if (!caller->program)
			break;
		place = caller;
	}
	bool lacks_stack = machine.has_read_past_stack && sample->user_stack_is_full && place->rule;
	backtrace->cut = lacks_stack ? CUT_BY_STACK_SIZE : CUT_BY_MISSING_RULE;
}

uint64_t unwind_link_register(const struct sample *sample, struct place *innermost)
{
	const struct arch_registers *conventions = &arch_get(sample->architecture)->registers;
	/* Only a 64-bit kernel's call chains leave out the caller of a function that has made no frame. */
	bool is_needed = conventions->link_register && conventions->word_size == 8;
	uint64_t link = is_needed ? dwarf_sampled_register(sample, conventions->link_register) : 0;
	if (!link)
		return 0;
	const struct unwind_rule *rule = place_rule(innermost);
	if (!rule || rule->is_outermost)
		return 0;
	for (size_t i = 0; i < rule->count; i++)
		if (rule->steps[i].target == rule->return_register)
			return 0;
	return link & conventions->code_mask;
}
