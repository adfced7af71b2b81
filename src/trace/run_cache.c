#include "trace/run_cache.h"

void run_find(struct cached_run *run, struct block *from, uint8_t bits)
{
	enum { MOST_BLOCKS = 4 * RUN_BITS };
	*run = (struct cached_run){from, from, .bits = bits};
	for (unsigned left = MOST_BLOCKS; left && run->bits_taken < RUN_BITS; left--) {
		const struct block *block = run->to;
		bool is_conditional = block->kind == BLOCK_CONDITIONAL;
		if (!is_conditional && block->kind != BLOCK_JUMP)
			return;
		struct block *next =
			block->next[is_conditional ? bits >> (RUN_BITS - 1 - run->bits_taken) & 1 : TAKEN];
		if (!next) {
			run->from = NULL; /* it will be longer once the block is linked */
			return;
		}
		run->to = next;
		run->instructions += block->instructions;
		run->bits_taken += is_conditional;
	}
}
