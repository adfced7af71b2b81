/* A sampled thread's user registers and stack, on which DWARF expressions are run. */
#pragma once

#include "recording/sample.h"
#include "symbols/dwarf/unwind_rules.h"

/* What unwinding needs to know of an architecture. Registers go by DWARF's numbers. */
struct conventions {
	uint64_t code_mask; /* without pointer authentication codes or the Thumb bit */
	uint8_t word_size;
	uint8_t stack_pointer, frame_pointer, program_counter;
	uint8_t link_register;			/* 0 if calls push the return address */
	uint8_t perf_numbers[UNWIND_REGISTERS]; /* all zeros if they are DWARF's */
};

struct dwarf_machine {
	const struct conventions *conventions;
	uint64_t registers[UNWIND_REGISTERS];
	struct cursor stack;
	uint64_t stack_address;
	bool has_read_past_stack;
};

/* False unless the sample has at least a program counter. */
bool dwarf_machine_can_load(const struct sample *);
void dwarf_machine_load(struct dwarf_machine *, const struct sample *);

/* Reads a word of the stack. */
bool dwarf_machine_read(struct dwarf_machine *, uint64_t address, uint64_t *value);

/* `frame_address` is what DW_OP_call_frame_cfa pushes. */
bool dwarf_machine_evaluate(struct dwarf_machine *, const struct unwind_step *, uint64_t frame_address,
			    uint64_t *value);
