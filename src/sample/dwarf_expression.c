#include "sample/dwarf_expression.h"

#include <dwarf.h>

enum { DEEPEST_EXPRESSION = 16 };

static uint64_t perf_bit(const struct sample *sample, size_t number)
{
	const uint8_t *perf_numbers = arch_get(sample->architecture)->registers.perf_numbers;
	return (uint64_t)1 << (perf_numbers ? perf_numbers[number] : number);
}

uint64_t dwarf_sampled_register(const struct sample *sample, size_t number)
{
	uint64_t bit = perf_bit(sample, number), mask = sample->register_mask;
	return mask & bit ? sample->registers[__builtin_popcountll(mask & (bit - 1))] : 0;
}

bool dwarf_machine_can_load(const struct sample *sample)
{
	const struct arch_registers *conventions = &arch_get(sample->architecture)->registers;
	return conventions->word_size &&
	       sample->register_mask & perf_bit(sample, conventions->program_counter);
}

static uint64_t to_word(const struct dwarf_machine *machine, uint64_t value)
{
	return machine->conventions->word_size == 8 ? value : (uint32_t)value;
}

void dwarf_machine_load(struct dwarf_machine *machine, const struct sample *sample)
{
	const struct arch_registers *conventions = &arch_get(sample->architecture)->registers;
	*machine = (struct dwarf_machine){.conventions = conventions, .stack = sample->user_stack};
	for (size_t i = 0; i <= conventions->program_counter; i++)
		machine->registers[i] = to_word(machine, dwarf_sampled_register(sample, i));
	machine->stack_address = machine->registers[conventions->stack_pointer];
}

bool dwarf_machine_read(struct dwarf_machine *machine, uint64_t address, uint64_t *value)
{
	struct cursor stack = machine->stack;
	address = to_word(machine, address);
	if (address < machine->stack_address)
		return false;
	cursor_bytes(&stack, address - machine->stack_address);
	uint64_t word = machine->conventions->word_size == 8 ? cursor_u64(&stack) : cursor_u32(&stack);
	machine->has_read_past_stack |= stack.overrun;
	if (!stack.overrun)
		*value = word;
	return !stack.overrun;
}

/* Whether the operation takes no operands, and so pushes `*value`. */
static bool is_push(const struct dwarf_machine *machine, const Dwarf_Op *operation, uint64_t frame_address,
		    uint64_t *value)
{
	unsigned code = operation->atom;
	if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
		*value = code - DW_OP_lit0;
	else if (code >= DW_OP_const1u && code <= DW_OP_consts)
		*value = operation->number;
	else if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
		*value = machine->registers[code - DW_OP_breg0] + operation->number;
	else if ((code == DW_OP_bregx || code == DW_OP_regx) && operation->number < UNWIND_REGISTERS)
		*value = machine->registers[operation->number] +
			 (code == DW_OP_bregx ? operation->number2 : 0);
	else if (code == DW_OP_call_frame_cfa)
		*value = frame_address;
	else
		return false;
	return true;
}

static bool combine(unsigned code, uint64_t *left, uint64_t right)
{
	switch (code) {
	case DW_OP_plus: *left += right; return true;
	case DW_OP_minus: *left -= right; return true;
	case DW_OP_mul: *left *= right; return true;
	case DW_OP_and: *left &= right; return true;
	case DW_OP_or: *left |= right; return true;
	case DW_OP_xor: *left ^= right; return true;
	case DW_OP_shl: *left = right < 64 ? *left << right : 0; return true;
	case DW_OP_shr: *left = right < 64 ? *left >> right : 0; return true;
	case DW_OP_eq: *left = *left == right; return true;
	case DW_OP_ne: *left = *left != right; return true;
	case DW_OP_ge: *left = (int64_t)*left >= (int64_t)right; return true;
	case DW_OP_gt: *left = (int64_t)*left > (int64_t)right; return true;
	case DW_OP_le: *left = (int64_t)*left <= (int64_t)right; return true;
	case DW_OP_lt: *left = (int64_t)*left < (int64_t)right; return true;
	case DW_OP_drop: return true;
	default: return false;
	}
}

/* Runs an operation on a stack that is not empty and has room. */
static bool operate(struct dwarf_machine *machine, const Dwarf_Op *operation, uint64_t *stack, size_t *depth)
{
	uint64_t *top = &stack[*depth - 1];
	switch (operation->atom) {
	case DW_OP_plus_uconst: *top += operation->number; return true;
	case DW_OP_deref: return dwarf_machine_read(machine, *top, top);
	case DW_OP_neg: *top = -*top; return true;
	case DW_OP_not: *top = ~*top; return true;
	case DW_OP_dup: stack[(*depth)++] = *top; return true;
	case DW_OP_stack_value:
	case DW_OP_nop: return true;
	default: return --*depth && combine(operation->atom, top - 1, *top);
	}
}

bool dwarf_machine_evaluate(struct dwarf_machine *machine, const struct unwind_step *step,
			    uint64_t frame_address, uint64_t *value)
{
	uint64_t stack[DEEPEST_EXPRESSION];
	size_t depth = 0;
	for (const Dwarf_Op *operation = step->operations; operation < step->operations + step->count;
	     operation++) {
		if (depth == DEEPEST_EXPRESSION)
			return false;
		if (is_push(machine, operation, frame_address, &stack[depth]))
			depth++;
		else if (!depth || !operate(machine, operation, stack, &depth))
			return false;
	}
	if (!depth)
		return false;
	if (step->gives_address)
		return dwarf_machine_read(machine, stack[depth - 1], value);
	*value = to_word(machine, stack[depth - 1]);
	return true;
}
