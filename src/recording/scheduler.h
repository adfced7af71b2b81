/* Makes one account of scheduling from whatever was recorded: each thread's lifetime and waits, and each
 * CPU's intervals. Only builder.c uses it. */
#pragma once

#include "recording/history.h"

enum { MOST_EXITING = 256 };

struct scheduler {
	struct history *history;
	struct recording *recording;
	bool has_records, has_tracepoint, has_sampled_switches;
	bool lacks_exits; /* they may have been left out, so a thread that runs ends where it is last seen */
	uint64_t first_time;		/* of a switch or a sample */
	VECTOR(uint64_t) last_seen;	/* by thread, from the first of this recording on */
	VECTOR(struct origin) arrivals; /* by CPU: see take_next_thread() */

	/* A ring of the last threads that were preempted after their exit record. */
	struct thread *exiting[MOST_EXITING];
	size_t exiting_count;
};

void scheduler_init(struct scheduler *, struct history *, const struct sched_log *);

/* These come in order of time. */
void scheduler_take(struct scheduler *, const struct sched_record *);
void scheduler_take_first_sample(struct scheduler *, struct origin);
void scheduler_take_trace_start(struct scheduler *, struct origin);

void scheduler_finish(struct scheduler *);
