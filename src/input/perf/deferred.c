#include "input/perf/deferred.h"

static bool are_equal(const struct cursor *a, const struct cursor *b)
{
	return cursor_left(a) == cursor_left(b) && memcmp(a->at, b->at, cursor_left(a)) == 0;
}

bool perf_deferred_read(struct perf_deferred *deferred, const struct perf_record *record)
{
	struct cursor body = record->body;
	if (record->type != RECORD_CALLCHAIN_DEFERRED)
		return false;
	uint64_t cookie = cursor_u64(&body), hash = 0;
	struct cursor stack = cursor_take(&body, cursor_u64(&body), sizeof(uint64_t));
	for (struct cursor rest = stack; cursor_left(&rest);)
		hash = hash_pair(hash, cursor_u64(&rest));

	struct map_entry *known = map_put(&deferred->by_hash, hash, 0);
	if (!known->pointer || !are_equal(known->pointer, &stack)) {
		size_t size = cursor_left(&stack);
		struct cursor *kept = arena_allocate(&deferred->arena, sizeof *kept + size);
		*kept = cursor_over(memcpy(kept + 1, stack.at, size), size, stack.swapped);
		known->pointer = kept;
	}
	map_put(&deferred->by_cookie, cookie, 0)->pointer = known->pointer;
	return !body.overrun;
}

struct cursor perf_deferred_find(const struct perf_deferred *deferred, uint64_t cookie)
{
	const struct cursor *stack = map_get_pointer(&deferred->by_cookie, cookie, 0);
	return stack ? *stack : cursor_over(NULL, 0, false);
}

void perf_deferred_free(struct perf_deferred *deferred)
{
	map_free(&deferred->by_cookie);
	map_free(&deferred->by_hash);
	arena_free(&deferred->arena);
}
