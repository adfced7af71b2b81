/* Steers a flow by the elements of an ETM trace. It differs from other traces in three ways. Every branch has
 * an atom, even a direct one, and so have a few other instructions; all these are "waypoints". Nothing says
 * that tracing stops, only that it starts again. And an address does not show that the code there ran, so the
 * flow starts only at the next element that does. */
#pragma once

#include "trace/etm/element.h"
#include "trace/timekeeper.h"

enum { ETM_RETURN_STACK_SIZE = 16 };

struct steering {
	struct flow flow;
	struct timekeeper timekeeper;
	const struct etm_unit *unit;

	enum { AWAITS_NOTHING, AWAITS_TARGET, AWAITS_HANDLER } awaits; /* what the next address is */
	bool has_start; /* where the flow is to start, if it is not following */
	uint64_t start;
	bool is_64_bit;
	bool is_time_fresh;   /* a timestamp has come since tracing went on */
	bool is_at_exception; /* neither a timestamp nor a restart has come since one */
	bool seems_filtered;  /* tracing stopped at a branch out of a function */
	uint64_t synced_at;   /* the flow's count of instructions at the last sync point */

	/* With this option, a branch to the address on top has no address element. */
	uint64_t returns[ETM_RETURN_STACK_SIZE];
	unsigned return_top, return_depth;
};

/* It must not move afterwards. */
void steering_init(struct steering *, struct block_cache *, struct chunk *, struct packet_source source);

void steering_take_atoms(struct steering *, uint64_t bits, unsigned count);
void steering_take(struct steering *, const struct etm_element *);

/* The next chunk goes on from here. */
void steering_end_chunk(struct steering *);
void steering_end_stream(struct steering *);
