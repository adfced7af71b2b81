/* The blocks of all programs, decoded on first use and shared by all threads. They are kept by their
 * address in the program, so every process that maps it uses the same ones. */
#pragma once

#include "trace/block_counter.h"
#include "trace/code_table.h"
#include "trace/patched_sites.h"
#include "trace/run_cache.h"

enum { GRAPH_SHARDS = 1024, RECENT_BLOCK_BITS = 13 };

struct graph {
	struct decode_options options;
	struct patched_sites sites;
	struct graph_shard {
		pthread_mutex_t lock;
		struct map blocks;
	} shards[GRAPH_SHARDS];
	struct block nowhere, unmapped;
	_Atomic size_t counted_blocks;
};

void graph_init(struct graph *, const struct recording_set *, struct decode_options);
void graph_deinit(struct graph *);

/* Which code is where: one process and its kernel, at one moment. */
struct code_view {
	struct space_view user, kernel;
	const struct patches *patches; /* or NULL */
	uint64_t patch_time;	       /* when the latest patch or JIT load so far was made */
	enum architecture architecture;
};

/* One thread's access to the graph. It owns the blocks that it decodes, which other threads use too, so it
 * must last as long as the graph is in use. */
struct block_cache {
	struct graph *graph;
	struct instruction_decoder decoder;
	struct arena blocks;
	struct code_view view;
	uint64_t view_number, view_count;
	struct map view_numbers; /* a number for each view so far, by which `recent` is keyed */
	struct code_table code;
	struct block_counter counter;
	struct map beginnings; /* see block_cache_beginning() */
	struct found_block {
		uint64_t address, view_number;
		struct block *block;
	} recent[1 << RECENT_BLOCK_BITS];
	struct run_cache runs;
};

struct block_cache *block_cache_new(struct graph *);
void block_cache_free(struct block_cache *);
void block_cache_set_view(struct block_cache *, struct code_view);

struct block *block_cache_look_up(struct block_cache *, uint64_t address);

static inline size_t recent_block_index(uint64_t address)
{
	return address * 0x9e3779b97f4a7c15 >> (64 - RECENT_BLOCK_BITS);
}

/* The block at a virtual address if it was found lately, or else NULL. */
static inline struct block *block_cache_recent(const struct block_cache *cache, uint64_t address)
{
	const struct found_block *found = &cache->recent[recent_block_index(address)];
	return likely(found->address == address && found->view_number == cache->view_number) ? found->block
											     : NULL;
}

/* The block at a virtual address: never NULL, but maybe undecodable. */
static inline struct block *block_cache_find(struct block_cache *cache, uint64_t address)
{
	struct block *block = block_cache_recent(cache, address);
	if (unlikely(!block)) {
		block = block_cache_look_up(cache, address);
		cache->recent[recent_block_index(address)] =
			(struct found_block){address, cache->view_number, block};
	}
	return block;
}

/* Fills in and returns block->next[way]. NULL if that lies outside the block's program, or is patched. */
struct block *block_cache_link(struct block_cache *, struct block *block, size_t way);

/* Where blocks are counted: one that stands for the first `count` instructions of another, and is not walked.
 */
const struct block *block_cache_beginning(struct block_cache *, const struct block *, unsigned count);
