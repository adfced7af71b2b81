/* A sampled thread's user registers and stack, on which DWARF expressions are run. */
#pragma once

#include "recording/sample.h"
#include "symbols/dwarf/unwind_rules.h"

struct dwarf_machine {
	const struct arch_registers *conventions;
	uint64_t registers[UNWIND_REGISTERS];
	struct cursor stack;
	uint64_t stack_address;
	bool has_read_past_stack;
};

/* False unless the sample has at least a program counter. */
bool dwarf_machine_can_load(const struct sample *);
void dwarf_machine_load(struct dwarf_machine *, const struct sample *);

/* A register of the sample by its DWARF number, or 0 if it was not recorded. */
uint64_t dwarf_sampled_register(const struct sample *, size_t number);

/* Reads a word of the stack. */
bool dwarf_machine_read(struct dwarf_machine *, uint64_t address, uint64_t *value);

/* `frame_address` is what DW_OP_call_frame_cfa pushes. */
bool dwarf_machine_evaluate(struct dwarf_machine *, const struct unwind_step *, uint64_t frame_address,
			    uint64_t *value);
