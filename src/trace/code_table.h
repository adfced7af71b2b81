/* The ranges of straight code that one worker has met. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "recording/code.h"
#include "trace/block.h"

/* Each key packs two values by adding them, and is still unique: blocks are aligned, and a range with a bias
 * is one block, of fewer instructions than a page has bytes. */
struct code_slot {
	uint64_t block_and_branches, bias_and_count;
	struct code_range *range; /* NULL in an empty slot */
};

/* All zeros is an empty one, which needs code_table_grow() first. */
struct code_table {
	struct code_slot *slots;
	size_t count, capacity;
	struct arena ranges;
};

void code_table_grow(struct code_table *);
void code_table_free(struct code_table *);

/* The range of `count` instructions from the start of `first`. */
struct code_range *code_range_new(struct arena *, const struct block *first, uint32_t count);

COLD struct code_range *code_table_add(struct code_table *, const struct block *first, uint32_t count,
				       bool branches, uint64_t bias);

static ALWAYS_INLINE struct code_slot *code_table_probe(const struct code_table *table,
							uint64_t block_and_branches, uint64_t bias_and_count)
{
	for (uint64_t index = hash_pair(block_and_branches, bias_and_count);; index++) {
		struct code_slot *slot = &table->slots[index & (table->capacity - 1)];
		if (likely(slot->block_and_branches == block_and_branches &&
			   slot->bias_and_count == bias_and_count) ||
		    !slot->range)
			return slot;
	}
}

/* As code_range_new(), made only once. `bias` is that of the flow, or 0. */
static ALWAYS_INLINE struct code_range *code_table_find(struct code_table *table, const struct block *first,
							uint32_t count, bool branches, uint64_t bias)
{
	struct code_slot *slot = code_table_probe(table, (uintptr_t)first + branches, bias + count);
	return likely(slot->range) ? slot->range : code_table_add(table, first, count, branches, bias);
}
