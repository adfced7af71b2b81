#include "sample/dwarf_expression.h"

#include <dwarf.h>

enum { DEEPEST_EXPRESSION = 16 };

/* From each psABI, and Linux's asm/perf_regs.h. */
static const struct conventions all_conventions[] = {
	[ARCH_X86_64] = {.code_mask = UINT64_MAX,
			 .word_size = 8,
			 .stack_pointer = 7,
			 .frame_pointer = 6,
			 .program_counter = 16,
			 .perf_numbers = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8}},
	[ARCH_I386] = {.code_mask = UINT32_MAX,
		       .word_size = 4,
		       .stack_pointer = 4,
		       .frame_pointer = 5,
		       .program_counter = 8,
		       .perf_numbers = {0, 2, 3, 1, 7, 6, 4, 5, 8}},
	[ARCH_AARCH64] = {.code_mask = UINT64_MAX >> 16,
			  .word_size = 8,
			  .stack_pointer = 31,
			  .frame_pointer = 29,
			  .program_counter = 32,
			  .link_register = 30},
	[ARCH_ARM] = {.code_mask = UINT32_MAX - 1,
		      .word_size = 4,
		      .stack_pointer = 13,
		      .frame_pointer = 11,
		      .program_counter = 15,
		      .link_register = 14},
};

static uint64_t perf_bit(const struct conventions *conventions, size_t number)
{
	bool is_renumbered = conventions->perf_numbers[conventions->program_counter];
	return (uint64_t)1 << (is_renumbered ? conventions->perf_numbers[number] : number);
}

bool dwarf_machine_can_load(const struct sample *sample)
{
	const struct conventions *conventions = &all_conventions[sample->architecture];
	return sample->architecture != ARCH_UNKNOWN &&
	       sample->register_mask & perf_bit(conventions, conventions->program_counter);
}

static uint64_t to_word(const struct dwarf_machine *machine, uint64_t value)
{
	return machine->conventions->word_size == 8 ? value : (uint32_t)value;
}

void dwarf_machine_load(struct dwarf_machine *machine, const struct sample *sample)
{
	const struct conventions *conventions = &all_conventions[sample->architecture];
	*machine = (struct dwarf_machine){.conventions = conventions, .stack = sample->user_stack};
	for (size_t i = 0; i <= conventions->program_counter; i++) {
		uint64_t bit = perf_bit(conventions, i);
		if (sample->register_mask & bit)
			machine->registers[i] = to_word(
				machine,
				sample->registers[__builtin_popcountll(sample->register_mask & (bit - 1))]);
	}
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
