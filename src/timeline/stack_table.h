/* The distinct stacks of samples, for a format that holds samples beside slices. An event has no room for a
 * stack, so it carries a number from this table. One thread adds stacks while others look them up. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "symbols/function.h"

#include <pthread.h>

struct sampled_stack {
	size_t depth;
	function_id functions[]; /* outermost first */
};

struct stack_table {
	pthread_mutex_t lock; /* for `all` */
	VECTOR(const struct sampled_stack *) all;
	struct map by_hash;
	struct arena arena;
};

struct stack_table *stack_table_new(void);
void stack_table_free(struct stack_table *);

/* The stack's number. They are given from 0 up. */
uint32_t stack_table_add(struct stack_table *, const function_id *functions, size_t depth);
const struct sampled_stack *stack_table_get(struct stack_table *, uint32_t number);
