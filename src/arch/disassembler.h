/* x86 instructions as text. libipt says where they end and capstone what they are; capstone does not know
 * them all, and those are shown as bytes. One disassembler serves one thread. */
#pragma once

#include "arch/instruction.h"
#include "base/buffer.h"

struct disassembler {
	struct instruction_decoder decoder;
	size_t handles[CODE_MODES]; /* capstone's, opened on first use */
	struct cs_insn *instructions[CODE_MODES];
};

/* It must not move afterwards. */
void disassembler_init(struct disassembler *);
void disassembler_deinit(struct disassembler *);

/* Appends the first instruction of `code`, which runs at `address`, and returns its size, or 0. */
size_t disassemble(struct disassembler *, struct cursor code, uint64_t address, enum code_mode,
		   struct buffer *out);
