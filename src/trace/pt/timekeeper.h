/* Knows, while a chunk is walked, what time it is and so which thread runs, and on what code.
 * It times the flow's transfers and cuts them into segments. */
#pragma once

#include "trace/interpolation.h"
#include "trace/pt/clock.h"
#include "trace/pt/flow.h"
#include "trace/pt/packet.h"

struct timekeeper {
	const struct chunk_place *place;
	struct clock clock;
	struct interpolation interpolation;
	uint64_t cycles;
	uint64_t mtc_period;   /* in nanoseconds */
	bool follows_overflow; /* since the last MTC, so ticks were lost with the rest */
	const struct thread *thread;
	const struct sched_interval *interval; /* NULL unless the stream is a CPU's */
	uint64_t interval_end;
	uint64_t view_end;		     /* when code next changes */
	uint64_t core_ratio, reported_ratio; /* the latter in this segment */
	bool has_switched;		     /* at a switch instruction, in this chunk */
};

/* It listens to the flow from then on. */
void timekeeper_init(struct timekeeper *, struct flow *);

/* Takes a TSC, TMA, MTC, CYC or CBR packet. */
void timekeeper_take(struct timekeeper *, struct flow *, struct packet);

/* Starts a segment if the thread has changed, and updates the view of code. */
void timekeeper_find_thread(struct timekeeper *, struct flow *);

/* The same before the flow resumes, after a wait whose length the trace may not tell. */
void timekeeper_resume(struct timekeeper *, struct flow *);

/* Marks the core's frequency, if the running thread has not been told it. */
void timekeeper_report_frequency(struct timekeeper *, struct flow *);

/* Times what is left, and completes the chunk. */
void timekeeper_finish(struct timekeeper *, struct flow *);
