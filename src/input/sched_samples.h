/* What samples say about scheduling, in perf.data and in its text alike. */
#pragma once

#include "recording/builder.h"

/* perf record --off-cpu adds up the waits that it does not write one by one, and gives those totals
 * made-up times from this one on. */
#define OFF_CPU_TOTALS_TIME (~(uint64_t)0 << 32)

struct sched_sample {
	enum sched_event event;
	struct origin origin;
	uint64_t period;
	bool counts_time;
	int32_t other_tid; /* the next thread of a switch, or the one that is woken */
	enum wait_state state;
	bool is_in_interrupt;
};

enum sched_event sched_event_named(const char *name);

/* Tells the builder. Samples of other events matter only where no switch record tells when a wait ends. */
void sched_sample_add(struct builder *, const struct sched_sample *);

/* When a sample counts as taken. One of --off-cpu is written at the end of its wait, and is moved into it. */
static inline uint64_t sched_sample_time(enum sched_event event, uint64_t time, uint64_t period)
{
	return event == SCHED_EVENT_OFF_CPU && period < time ? time - (period + 1) / 2 : time;
}
