#include "analysis/unfinished_calls.h"

struct suspended_calls {
	struct unfinished_calls calls;
	uint64_t since;
	uint16_t suspension;
};

struct unfinished_calls *unfinished_calls_suspend(struct unfinished_calls *calls, size_t depth,
						  struct suspended_fibers *fibers, const struct event *event)
{
	vector_extend_to(fibers, event->fiber.number + 1);
	struct suspended_calls *fiber = &fibers->at[event->fiber.number];
	unfinished_calls_end(&fiber->calls, 0, fiber->since);
	fiber->since = event->time;
	fiber->suspension = event->fiber.suspension;
	for (; calls->count && vector_last(calls).depth >= depth; calls->count--) {
		vector_push(&fiber->calls, vector_last(calls));
		vector_last(&fiber->calls).depth -= depth;
	}
	return &fiber->calls;
}

static int outermost_first(const void *left, const void *right)
{
	return COMPARE(((const struct unfinished_call *)left)->depth,
		       ((const struct unfinished_call *)right)->depth);
}

void unfinished_calls_resume(struct unfinished_calls *calls, struct suspended_fibers *fibers,
			     const struct event *event)
{
	if (event->fiber.number >= fibers->count)
		return;
	struct suspended_calls *fiber = &fibers->at[event->fiber.number];
	size_t resumed = event->fiber.slice_count;
	bool is_awaited = fiber->suspension == event->fiber.suspension;
	vector_sort(&fiber->calls, outermost_first);
	unfinished_calls_end(&fiber->calls, is_awaited ? resumed + 1 : 0, fiber->since);
	unfinished_calls_end(&fiber->calls, resumed, event->time);
	vector_each (call, &fiber->calls)
		call->depth += event->depth;
	vector_append(calls, fiber->calls.at, fiber->calls.count);
	fiber->calls.count = 0;
}

void suspended_fibers_finish(struct suspended_fibers *fibers)
{
	vector_each (fiber, fibers) {
		unfinished_calls_end(&fiber->calls, 0, fiber->since);
		vector_free(&fiber->calls);
	}
	vector_free(fibers);
}
