/* Follows control through the block graph as packets direct it, and writes down the transfers.
 * Direct branches are walked only when the next packet comes, because a FUP may stop them anywhere. */
#pragma once

#include "pt/chunk.h"
#include "pt/graph.h"
#include "pt/return_ring.h"

enum flow_state {
	FLOW_FOLLOWING,
	FLOW_PAUSED,	  /* tracing is off */
	FLOW_INTERRUPTED, /* a FUP has said where; the next packet says what for */
	FLOW_LOST,
};

struct flow {
	struct block *block; /* about to run; the graph's `nowhere` unless following */
	uint64_t bias;	     /* from its addresses to virtual ones */
	uint64_t instructions;
	struct transfer *next, *limit; /* the room in chunk->transfers */
	size_t settled;		       /* the transfers before this one are another thread's */

	struct finder *finder;
	struct chunk *chunk;
	enum flow_state state;
	uint64_t interrupted_at;
	bool is_watched;	    /* legs or code are wanted */
	size_t next_probe;	    /* in legs */
	bool loaded_stack;	    /* since the last indirect jump */
	enum gap_cause ring_damage; /* why the ring may lack a return */
	struct return_ring ring;
};

/* TNT bits, oldest highest, above a stop bit and zeros. */
typedef uint64_t branch_bits;
#define NO_BRANCH_BITS ((branch_bits)1 << 63)

void flow_init(struct flow *, struct finder *, struct chunk *);

static inline size_t flow_transfer_count(const struct flow *flow)
{
	return (size_t)(flow->next - flow->chunk->transfers.at);
}

/* Takes the bits, and returns those that are left if an indirect branch comes first: its TIP is deferred. */
branch_bits flow_take_branches(struct flow *, branch_bits);

/* Takes the address in a TIP. */
void flow_take_target(struct flow *, uint64_t address);

/* Takes a TIP.PGD; `address` is NULL if it has none. */
void flow_pause(struct flow *, const uint64_t *address);

/* Walks on to the address in a FUP. False, after a gap, if control cannot get there. */
bool flow_walk_to(struct flow *, uint64_t address);

/* The same for a FUP that stands for an interrupt or a fault. */
void flow_interrupt(struct flow *, uint64_t address);

/* Starts following at `address`, with a transfer of `kind`. */
void flow_start(struct flow *, enum transfer_kind kind, uint64_t address);

/* Ends the leg that is being followed, as at the end of a chunk. */
void flow_end_leg(struct flow *, enum leg_ending);

/* Gives up until the trace names an address again. */
void flow_lose(struct flow *, enum gap_cause);

/* Writes down a transfer that leaves control where it is. */
void flow_note(struct flow *, enum transfer_kind, unsigned detail, uint64_t value);
