/* Questions about a program's instructions, by which counts and addresses are checked against it. Where the
 * architecture cannot be decoded, every address is taken on trust. */
#pragma once

#include "arch/arch.h"
#include "symbols/program.h"

/* One serves one thread. */
struct code_reader {
	struct program *program;
	const struct arch *arch;
	struct instruction_decoder decoder;
};

void code_reader_init(struct code_reader *, struct program *);
void code_reader_deinit(struct code_reader *);

/* Steps `code` over one instruction. False if there is none, or it cannot be decoded. */
bool code_read(struct code_reader *, struct cursor *code, struct instruction *);

/* INSTRUCTION_PLAIN where there is none. */
enum instruction_kind code_kind_at(struct code_reader *, uint64_t address);

/* Whether control can get from `start` to an instruction at `end` without taking a branch. */
bool code_runs_straight(struct code_reader *, uint64_t start, uint64_t end);

bool code_may_branch_at(struct code_reader *, uint64_t address);

/* The last instruction before `limit`, in code that runs straight from `start`. */
uint64_t code_last_before(struct code_reader *, uint64_t start, uint64_t limit);

/* Whether an instruction starts there, going by the function that it lies in. */
bool code_starts_at(struct code_reader *, uint64_t address);

/* Whether the bytes before `address` can be a call, which is then put in `call`. False where that is not
 * known: see decode_last_call in arch.h. */
bool code_call_ends_at(struct program *, uint64_t address, struct instruction *call);

/* That of the program's ELF file, which is loaded for it. */
enum architecture program_architecture(struct program *);
