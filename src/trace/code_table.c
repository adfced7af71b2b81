#include "trace/code_table.h"

#include "recording/transfer.h"

void code_table_grow(struct code_table *table)
{
	enum { FEWEST = 1024 };
	struct code_slot *old = table->slots;
	size_t old_capacity = table->capacity;
	table->capacity = MAX(2 * old_capacity, FEWEST);
	table->slots = allocate_zeroed(table->capacity, sizeof *table->slots);
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].range)
			*code_table_probe(table, old[i].block_and_branches, old[i].bias_and_count) = old[i];
	free(old);
}

void code_table_free(struct code_table *table)
{
	free(table->slots);
	arena_free(&table->ranges);
}

struct code_range *code_range_new(struct arena *arena, const struct block *first, uint32_t count)
{
	struct code_range *range = arena_allocate(arena, sizeof *range);
	*range = (struct code_range){.address = first->address,
				     .function = first->function,
				     .instructions = count,
				     .bytes = block_detail(first)->code,
				     .architecture = first->architecture,
				     .is_hidden_stub = first->arrival & TO_STUB};
	return range;
}

struct code_range *code_table_add(struct code_table *table, const struct block *first, uint32_t count,
				  bool branches, uint64_t bias)
{
	/* A small table stays emptier, since each collision is a mispredicted branch. */
	enum { SMALL = 1 << 17 };
	if (++table->count * (table->capacity < SMALL ? 8 : 2) > table->capacity)
		code_table_grow(table);
	struct code_range *range = code_range_new(&table->ranges, first, count);
	range->virtual_address = first->address + bias;
	range->ends_in_taken_branch = branches;
	*code_table_probe(table, (uintptr_t)first + branches, bias + count) =
		(struct code_slot){(uintptr_t)first + branches, bias + count, range};
	return range;
}
