/* Tells how a block of x86-64 code ends. */
#ifndef X86_H
#define X86_H

#include "blocklog.h"

#include <string.h>

/* Sets `branch` and `target` from the last instruction. `next` must be set. */
static inline void classify(struct block *block, const uint8_t *code, size_t size)
{
	const uint8_t *end = code + size;
	while (code < end - 1 && ((*code & 0xf0) == 0x40 ||
				  (*code && strchr("\x66\x67\xf2\xf3\x2e\x3e\x26\x36\x64\x65\xf0", *code))))
		code++;
	uint8_t op = code[0], op2 = code + 1 < end ? code[1] : 0;
	int32_t near = 0;
	if (size > 4)
		memcpy(&near, end - 4, 4);

	if ((op & 0xf0) == 0x70 || (op & 0xfc) == 0xe0 || op == 0xeb) {
		block->branch = op == 0xeb ? BR_JUMP : BR_COND;
		block->target = block->next + (int8_t)op2;
	} else if (op == 0xe8 || op == 0xe9 || (op == 0x0f && (op2 & 0xf0) == 0x80)) {
		block->branch = op == 0xe8 ? BR_CALL : op == 0xe9 ? BR_JUMP : BR_COND;
		block->target = block->next + near;
	} else if (op == 0xc2 || op == 0xc3) {
		block->branch = BR_RET;
	} else if (op == 0xff && (op2 >> 3 & 7) == 2) {
		block->branch = BR_ICALL;
	} else if (op == 0xff && (op2 >> 3 & 7) == 4) {
		block->branch = BR_IJUMP;
	} else if (op == 0x0f && op2 == 0x05) {
		block->branch = BR_SYSCALL;
	} else if (op == 0xcf || (op == 0x0f && op2 == 0x07)) {
		block->branch = BR_FAR_RETURN;
	} else if (op == 0x0f && op2 == 0x22 && (code[2] >> 3 & 7) == 3) {
		block->branch = BR_LOAD_CR3;
	}
}

#endif
