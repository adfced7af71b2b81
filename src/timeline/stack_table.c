#include "timeline/stack_table.h"

struct stack_table *stack_table_new(void)
{
	struct stack_table *table = NEW(struct stack_table);
	pthread_mutex_init(&table->lock, NULL);
	return table;
}

void stack_table_free(struct stack_table *table)
{
	if (!table)
		return;
	pthread_mutex_destroy(&table->lock);
	vector_free(&table->all);
	map_free(&table->by_hash);
	arena_free(&table->arena);
	free(table);
}

static uint32_t keep(struct stack_table *table, const function_id *functions, size_t depth)
{
	struct sampled_stack *stack =
		arena_allocate(&table->arena, sizeof *stack + depth * sizeof *functions);
	stack->depth = depth;
	memcpy(stack->functions, functions, depth * sizeof *functions);
	pthread_mutex_lock(&table->lock);
	vector_push(&table->all, stack);
	pthread_mutex_unlock(&table->lock);
	return (uint32_t)table->all.count - 1;
}

uint32_t stack_table_add(struct stack_table *table, const function_id *functions, size_t depth)
{
	uint64_t hash = depth;
	for (size_t i = 0; i < depth; i++)
		hash = hash * 0x100000001b3 + functions[i];
	for (uint64_t collisions = 0;; collisions++) {
		struct map_entry *entry = map_put(&table->by_hash, hash, collisions);
		if (!entry->value)
			entry->value = 1 + (uint64_t)keep(table, functions, depth);
		const struct sampled_stack *known = table->all.at[entry->value - 1];
		if (likely(known->depth == depth &&
			   memcmp(known->functions, functions, depth * sizeof *functions) == 0))
			return (uint32_t)(entry->value - 1);
	}
}

const struct sampled_stack *stack_table_get(struct stack_table *table, uint32_t number)
{
	pthread_mutex_lock(&table->lock);
	const struct sampled_stack *stack = table->all.at[number];
	pthread_mutex_unlock(&table->lock);
	return stack;
}
