/* The ranges of straight code that one worker has met, with their counts. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "recording/code.h"
#include "trace/block.h"

/* The keys are sums, yet unique: blocks are aligned, and a range with a bias is one block, of fewer
 * instructions than a page has bytes. */
struct code_slot {
	uint64_t block_and_branches, bias_and_count;
	struct code_count count; /* its range is NULL in an empty slot */
};

/* All zeros is an empty one, which needs code_table_grow() first. */
struct code_table {
	struct code_slot *slots;
	size_t count, capacity;
	struct arena ranges;
};

void code_table_grow(struct code_table *);
void code_table_free(struct code_table *);

/* Appends the counts that are not zero, and starts them again. */
void code_table_take_counts(struct code_table *, struct code_counts *);

COLD struct code_count *code_table_add(struct code_table *, const struct block *first, uint32_t count,
				       bool branches, uint64_t bias);

static ALWAYS_INLINE struct code_slot *code_table_probe(const struct code_table *table,
							uint64_t block_and_branches, uint64_t bias_and_count)
{
	for (uint64_t index = hash_pair(block_and_branches, bias_and_count);; index++) {
		struct code_slot *slot = &table->slots[index & (table->capacity - 1)];
		if (likely(slot->block_and_branches == block_and_branches &&
			   slot->bias_and_count == bias_and_count) ||
		    !slot->count.range)
			return slot;
	}
}

/* The range of `count` instructions from the start of `first`. `bias` is that of the flow, or 0. The result
 * is good until the next call, and its range as long as the table. */
static ALWAYS_INLINE struct code_count *code_table_find(struct code_table *table, const struct block *first,
							uint32_t count, bool branches, uint64_t bias)
{
	struct code_slot *slot = code_table_probe(table, (uintptr_t)first + branches, bias + count);
	return likely(slot->count.range) ? &slot->count : code_table_add(table, first, count, branches, bias);
}
