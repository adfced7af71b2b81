/* Knows, while a chunk is walked, what time it is and so which thread runs, and on what code.
 * It times the flow's transfers and cuts them into stretches. */
#pragma once

#include "pt/clock.h"
#include "pt/flow.h"
#include "pt/pace.h"
#include "pt/packet.h"

struct timekeeper {
	const struct chunk_place *place;
	struct clock clock;
	struct pace pace;
	uint64_t cycles;
	const struct turn *turn; /* NULL unless the stream is a CPU's */
	uint64_t turn_end;
};

void timekeeper_init(struct timekeeper *, const struct chunk_place *);

/* Takes a TSC, TMA, MTC, CYC or CBR packet. */
void timekeeper_take(struct timekeeper *, struct flow *, struct packet);

/* Called before tracing resumes. Starts a stretch if the thread has changed, and updates the view of code. */
void timekeeper_find_thread(struct timekeeper *, struct flow *);

/* Times what is left, and completes the chunk. */
void timekeeper_finish(struct timekeeper *, struct flow *);
