/* function_costs_add() on several threads. The costs of a call that begins and ends within a span depend on
 * the rest of the stack only by which functions are open there. So such calls are added to tables of their
 * own, and only the events between them go to the main table, one batch at a time. */
#pragma once

#include "analysis/function_costs.h"

struct parallel_costs;

struct parallel_costs *parallel_costs_new(struct function_costs *, size_t worker_count);

/* Every batch must come, with its number from 0 on. `worker` is as in base/ordered_queue.h. */
void parallel_costs_add(struct parallel_costs *, const struct batch *, size_t number, size_t worker);

/* Moves all that was added to the main table, and frees the rest. It takes NULL. */
void parallel_costs_finish(struct parallel_costs *);
