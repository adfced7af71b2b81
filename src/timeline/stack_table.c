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

static uint64_t mix(uint64_t hash, uint64_t word, uint64_t factor)
{
	hash ^= word;
	return (hash << 29 | hash >> 35) * factor;
}

/* A stack is known by a hash of 128 bits. Comparing it with the kept one would miss the cache each time. */
uint32_t stack_table_add(struct stack_table *table, const function_id *functions, size_t depth)
{
	const uint64_t factors[] = {0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f};
	uint64_t first = depth * factors[0], second = depth * factors[1];
	for (size_t i = 0; i < depth; i += 2) {
		uint64_t two = functions[i] | (uint64_t)functions[MIN(i + 1, depth - 1)] << 32;
		first = mix(first, two, factors[0]);
		second = mix(second, two, factors[1]);
	}
	struct map_entry *entry = map_put(&table->by_hash, first, second);
	if (!entry->value)
		entry->value = 1 + (uint64_t)keep(table, functions, depth);
	return (uint32_t)(entry->value - 1);
}

const struct sampled_stack *stack_table_get(struct stack_table *table, uint32_t number)
{
	pthread_mutex_lock(&table->lock);
	const struct sampled_stack *stack = table->all.at[number];
	pthread_mutex_unlock(&table->lock);
	return stack;
}
