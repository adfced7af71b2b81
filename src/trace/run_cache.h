/* Where eight branch bits lead from a block, for code that loops much and calls little. One look-up takes the
 * place of eight dependent loads, and of the branches that the CPU mispredicts between them. Code that calls
 * often has too many short runs for the cache to pay. */
#pragma once

#include "trace/block.h"

enum { RUN_BITS = 8, RUN_CACHE_BITS = 14 };

/* A path of conditional branches and jumps within one function. It ends early at any other block. */
struct cached_run {
	const struct block *from;
	struct block *to;
	uint32_t instructions;
	uint8_t bits, bits_taken;
};

/* All zeros is empty. */
struct run_cache {
	struct cached_run runs[1 << RUN_CACHE_BITS];
};

void run_find(struct cached_run *, struct block *from, uint8_t bits);

static ALWAYS_INLINE const struct cached_run *run_cache_get(struct run_cache *cache, struct block *from,
							    uint8_t bits)
{
	struct cached_run *run =
		&cache->runs[((uintptr_t)from * 0x9e3779b97f4a7c15 >> (64 - RUN_CACHE_BITS)) ^ bits];
	if (unlikely(run->from != from || run->bits != bits))
		run_find(run, from, bits);
	return run;
}
