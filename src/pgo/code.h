/* Checks counts against a program's instructions, on x86 and AArch64. Elsewhere all is taken on trust. */
#pragma once

#include "arch/instruction.h"
#include "symbols/program.h"

struct code_reader {
	struct program *program;
	struct instruction_decoder x86;
};

/* It must not move afterwards. */
void code_reader_init(struct code_reader *, struct program *);
void code_reader_deinit(struct code_reader *);

/* Whether control can get from `start` to an instruction at `end` without taking a branch. */
bool code_runs_straight(struct code_reader *, uint64_t start, uint64_t end);

bool code_may_branch_at(struct code_reader *, uint64_t address);

/* The last instruction before `limit`, in code that runs straight from `start`. */
uint64_t code_last_before(struct code_reader *, uint64_t start, uint64_t limit);

/* Whether an instruction starts there, going by the function that it lies in. */
bool code_starts_at(struct code_reader *, uint64_t address);
