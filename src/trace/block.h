/* A block: straight code up to the next branch. All that the flow needs to know of it is worked out once. */
#pragma once

#include "arch/arch.h"
#include "symbols/program.h"
#include "trace/options.h"

#include <stdatomic.h>

/* How the block ends. */
enum block_kind {
	/* The trace gives one bit for it. */
	BLOCK_CONDITIONAL,
	BLOCK_CONDITIONAL_OUT,	 /* which may leave the function, or needs other work */
	BLOCK_FIRST_PAYLOAD_BIT, /* of perf's emulated PTWRITE, which spells a value in such bits */
	BLOCK_PAYLOAD_BIT,
	BLOCK_RETURN, /* or an address */

	/* The trace gives its target. */
	BLOCK_INDIRECT_JUMP,
	BLOCK_INDIRECT_CALL,
	BLOCK_RETPOLINE, /* a return to an address that was just put on the stack */
	BLOCK_FAR_CALL,
	BLOCK_FAR_RETURN,
	BLOCK_FAR_JUMP,

	/* Nothing can be walked. */
	BLOCK_UNDECODABLE,
	BLOCK_NOWHERE, /* the flow has no position */

	/* It goes on to its target without a packet. A block that ends in no branch counts as a jump to the
	   next. */
	FIRST_DIRECT_BLOCK,
	BLOCK_JUMP = FIRST_DIRECT_BLOCK,
	BLOCK_CALL,
	BLOCK_JUMP_OUT,	      /* to another function */
	BLOCK_THUNK_CALL,     /* a call that makes no frame, because the callee discards the return address */
	BLOCK_RETPOLINE_CALL, /* likewise, and the callee puts the real target in its place */
	BLOCK_HIDDEN_CALL,    /* within the function, to code that takes the return address off the stack */
	BLOCK_CALL_NEXT,      /* a call to the next instruction, to learn its address */
	BLOCK_STACK_LOAD,     /* see INSTRUCTION_STACK_LOAD */
	BLOCK_THREAD_SWITCH,  /* the kernel goes on with another thread */
	BLOCK_PTWRITE,
	BLOCK_BARRIER, /* see INSTRUCTION_BARRIER */
	BLOCK_WAIT,
};

enum { FALL_THROUGH, TAKEN };

struct block {
	_Atomic(struct block *) next[2]; /* by FALL_THROUGH and TAKEN; NULL until first needed */
	uint64_t address;		 /* in its program */
	function_id function;
	uint16_t instructions;
	uint8_t kind;
	uint8_t arrival; /* the TO_ flags of a transfer to this block */

	struct program *program;
	int32_t displacement;
	uint16_t size;
	uint8_t branch_size; /* of the last instruction if that is a branch, else 0 */
	uint8_t architecture;
};

/* Where a block is to be decoded. */
struct block_place {
	struct program *program;
	uint64_t address;
	enum architecture architecture;
	struct cursor code; /* from there on */
	uint64_t end;	    /* no instruction but the first starts at or after this */
	uint64_t time;	    /* which matters only where a JIT used the memory again */
};

/* Fills in all but `next`. */
void block_decode(struct block *, struct instruction_decoder *, const struct decode_options *,
		  struct block_place);

/* To report code, or to show inlined functions, each block is followed in memory by this. */
struct block_detail {
	struct cursor code;    /* the bytes that it was decoded from */
	bool follows_inlined;  /* they are wanted, and its function may have some */
	function_id inlined[]; /* as for TRANSFER_INLINED */
};

static inline const struct block_detail *block_detail(const struct block *block)
{
	return (const struct block_detail *)(block + 1);
}

/* Counts the block's instructions before `address`. False if none of them starts there. */
bool block_count_before(const struct block *, struct instruction_decoder *, uint64_t address,
			unsigned *count);

static inline uint64_t block_successor(const struct block *block, size_t way)
{
	uint64_t end = block->address + block->size;
	return way == TAKEN ? end + (uint64_t)(int64_t)block->displacement : end;
}
