/* x86 instructions, as far as following a trace needs them: length, and what they do to control flow.
 * libipt knows the lengths, of AVX-512 too. One decoder serves one thread. */
#pragma once

#include "base/cursor.h"

enum code_mode { MODE_64_BIT, MODE_32_BIT, MODE_16_BIT, CODE_MODES };

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_CONDITIONAL,
	INSTRUCTION_JUMP,
	INSTRUCTION_CALL,
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_INDIRECT_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_FAR_CALL, /* syscall, int and their kin */
	INSTRUCTION_FAR_RETURN,
	INSTRUCTION_FAR_JUMP,
	INSTRUCTION_PTWRITE,
	INSTRUCTION_STACK_LOAD, /* puts a value in the stack pointer that is not the frame pointer's */
};

struct instruction {
	enum instruction_kind kind;
	unsigned size;
	int32_t displacement; /* of a direct branch, from its end */
	int source_register;  /* of a stack load, by its number; -1 for memory */
};

struct instruction_decoder {
	struct pt_insn_decoder *libipt;
	uint8_t trace[27]; /* libipt decodes only along a trace, so it gets one that starts at the code */
	struct cursor code;
	enum code_mode mode;
	const uint8_t *expected; /* where libipt will go on by itself, or NULL */
	const uint8_t *base;	 /* what is at the address in `trace` */
};

/* It must not move afterwards. */
void instruction_decoder_init(struct instruction_decoder *);
void instruction_decoder_deinit(struct instruction_decoder *);

/* Steps `code` over one instruction. False if there is none. Fastest when called along straight code. */
bool instruction_decode(struct instruction_decoder *, struct cursor *code, enum code_mode,
			struct instruction *);
