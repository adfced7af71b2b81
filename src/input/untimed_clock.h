/* Stands in for the clock in a recording without times, as perf record --per-thread makes. A thread's
 * samples are laid end to end, one nanosecond for each count of their periods, and its other records fall
 * between them. So a sample still gets the name and the mappings that its thread had then. */
#pragma once

#include "base/map.h"

/* All zeros has every thread at time 0. */
struct untimed_clock {
	struct map by_thread;
};

static inline uint64_t untimed_clock_now(const struct untimed_clock *clock, int32_t tid)
{
	return map_get(&clock->by_thread, (uint32_t)tid, 0);
}

/* Returns the time of the thread's next sample, and moves past it. */
static inline uint64_t untimed_clock_tick(struct untimed_clock *clock, int32_t tid, uint64_t period)
{
	static const uint64_t longest_period = (uint64_t)1 << 48, end = (uint64_t)1 << 63;
	struct map_entry *entry = map_put(&clock->by_thread, (uint32_t)tid, 0);
	uint64_t now = entry->value;
	entry->value = MIN(now + MAX(MIN(period, longest_period), 1), end);
	return now;
}

static inline void untimed_clock_free(struct untimed_clock *clock)
{
	map_free(&clock->by_thread);
}
