/* Keeps the time while a chunk is decoded, and from it which thread runs and which code is mapped. It gives
 * the flow's transfers their times, and cuts them into segments. */
#pragma once

#include "trace/flow.h"
#include "trace/interpolation.h"

struct timekeeper {
	const struct chunk_place *place;
	const struct trace_settings *settings;
	struct interpolation interpolation;
	uint64_t cycles; /* so far; the packet decoder counts them */
	const struct thread *thread;
	int32_t named_tid;		       /* the thread that the trace itself says is running, or -1 */
	const struct sched_interval *interval; /* NULL unless the stream is a CPU's */
	uint64_t interval_end;
	uint64_t view_end;	     /* when a mapping or a patch next changes the code */
	uint64_t megahertz;	     /* the core's frequency, which the packet decoder sets; 0 if unknown */
	uint64_t reported_megahertz; /* in this segment */
	bool has_switched;	     /* the kernel's switch instruction has run in this chunk */

	/* The same for a guest, on the CPU that `thread` runs. The name is the one that it began under. */
	const struct sched_interval *guest_interval;
	const char *guest_name;
	bool has_guest_switched;
};

/* It listens to the flow from then on. */
void timekeeper_init(struct timekeeper *, struct flow *);

/* The slow path of timekeeper_set_time(), for a time at which the thread or its code may have changed. */
void timekeeper_pass_boundary(struct timekeeper *, struct flow *, struct anchor);

/* The trace says that it is `time`, once the flow has run `ahead` more instructions. */
static ALWAYS_INLINE void timekeeper_set_time(struct timekeeper *keeper, struct flow *flow, uint64_t time,
					      uint64_t ahead)
{
	struct anchor next = {time, flow->instructions + ahead, keeper->cycles};
	if (unlikely(time > keeper->interval_end) || unlikely(time >= keeper->view_end))
		timekeeper_pass_boundary(keeper, flow, next);
	else
		interpolation_anchor(&keeper->interpolation, flow->chunk->transfers.at,
				     flow_transfer_count(flow), next, flow->state != FLOW_FOLLOWING);
}

/* Starts a segment if the thread has changed, and updates the view of code. */
void timekeeper_find_thread(struct timekeeper *, struct flow *);

/* The trace says that this thread runs from now on. */
void timekeeper_name_thread(struct timekeeper *, struct flow *, int32_t tid);

/* timekeeper_find_thread() before the flow resumes, after a pause whose length the trace may not tell. */
void timekeeper_resume(struct timekeeper *, struct flow *);

/* Adds a mark of the core's frequency, unless the running thread has one of that frequency already. */
void timekeeper_report_frequency(struct timekeeper *, struct flow *);

/* Times the transfers after the last timestamp, and completes the chunk. */
void timekeeper_finish(struct timekeeper *, struct flow *);
