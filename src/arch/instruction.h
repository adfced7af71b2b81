/* An instruction of any architecture, as far as following control needs it. */
#pragma once

#include "base/cursor.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_CONDITIONAL,
	INSTRUCTION_JUMP,
	INSTRUCTION_CALL,
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_INDIRECT_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_FAR_CALL,	/* into the kernel: syscall, int, svc and the like */
	INSTRUCTION_FAR_RETURN, /* out of it */
	INSTRUCTION_FAR_JUMP,
	INSTRUCTION_PTWRITE,
	INSTRUCTION_STACK_LOAD, /* sets the stack pointer from anything but the frame pointer */
	INSTRUCTION_BARRIER,	/* no branch, but Arm's traces have a bit for it */
	INSTRUCTION_WAIT,	/* likewise, in some of them */
};

struct instruction {
	enum instruction_kind kind;
	unsigned size;
	int32_t displacement; /* of a direct branch, from its end */
	int source_register;  /* of a stack load, by the architecture's own number; -1 for memory */
};

static inline bool instruction_is_branch(const struct instruction *instruction)
{
	return instruction->kind >= INSTRUCTION_CONDITIONAL && instruction->kind <= INSTRUCTION_FAR_JUMP;
}

/* What one thread needs to decode instructions. All zeros to begin with. */
struct instruction_decoder {
	struct x86_decoder *x86; /* made on first use */
	const uint8_t *next;	 /* where the last call left off, or NULL */
};

void instruction_decoder_free(struct instruction_decoder *);

/* Call this before decoding bytes that may have changed since they were last decoded. */
static inline void instruction_decoder_reset(struct instruction_decoder *decoder)
{
	decoder->next = NULL;
}
