/* Instructions as text, by capstone. Those that it does not know are shown as bytes. */
#pragma once

#include "arch/arch.h"
#include "base/buffer.h"
#include "base/error.h"

/* One serves one thread. All zeros to begin with. */
struct disassembler {
	struct instruction_decoder decoder;
	size_t handles[ARCHITECTURES]; /* capstone's, opened on first use */
	struct cs_insn *instructions[ARCHITECTURES];
};

/* Fails, and names the package, in a build without capstone. `purpose` is what wants it, such as "a listing".
 */
bool disassembler_require(const char *purpose, struct error *);

void disassembler_free(struct disassembler *);

/* Appends the first instruction of `code`, which runs at `address`, and returns its size, or 0. */
size_t disassemble(struct disassembler *, struct cursor code, uint64_t address, enum architecture,
		   struct buffer *out);
