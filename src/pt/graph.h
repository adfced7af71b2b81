/* The blocks of all programs, decoded on first use and shared by all threads. They are kept by their
 * address in the program, so every process that maps it uses the same ones. */
#pragma once

#include "pt/block.h"
#include "pt/patched_sites.h"

enum { GRAPH_SHARDS = 64, FINDER_CACHE_BITS = 13 };

struct graph {
	struct decode_options options;
	struct patched_sites sites;
	struct graph_shard {
		pthread_mutex_t lock;
		struct map blocks;
	} shards[GRAPH_SHARDS];
	struct block nowhere, unmapped;
};

void graph_init(struct graph *, const struct catalog *, struct decode_options);
void graph_deinit(struct graph *);

/* Which code is where: one process and its kernel, at one moment. */
struct code_view {
	struct space_view user, kernel;
	const struct patches *patches; /* or NULL */
	uint64_t patch_time;	       /* of the last one made */
	enum code_mode mode;
};

/* One thread's way into the graph. It owns the blocks that it decodes, and must outlive their use. */
struct finder {
	struct graph *graph;
	struct instruction_decoder decoder;
	struct arena blocks;
	struct code_view view;
	uint64_t view_number, view_count;
	struct map view_numbers;
	struct found_block {
		uint64_t address, view_number;
		struct block *block;
	} cache[1 << FINDER_CACHE_BITS];
};

struct finder *finder_new(struct graph *);
void finder_free(struct finder *);
void finder_set_view(struct finder *, struct code_view);

struct block *finder_look_up(struct finder *, uint64_t address);

/* The block at a virtual address: never NULL, but maybe undecodable. */
static inline struct block *finder_find(struct finder *finder, uint64_t address)
{
	struct found_block *found = &finder->cache[address * 0x9e3779b97f4a7c15 >> (64 - FINDER_CACHE_BITS)];
	if (unlikely(found->address != address || found->view_number != finder->view_number))
		*found = (struct found_block){address, finder->view_number, finder_look_up(finder, address)};
	return found->block;
}

/* Fills in and returns block->next[way]. NULL if that lies outside the block's program, or is patched. */
struct block *finder_link(struct finder *, struct block *block, size_t way);
