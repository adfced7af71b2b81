/* Follows control through the block graph as packets direct it, and writes down the transfers.
 * Direct branches are walked only when the next packet comes, because a FUP may stop them anywhere.
 * flow.c takes the packets that steer control, and flow_stops.c those that start and stop it. */
#pragma once

#include "trace/chunk.h"
#include "trace/graph.h"
#include "trace/pt/return_stack.h"

enum flow_state {
	FLOW_FOLLOWING,
	FLOW_PAUSED,	  /* tracing is off */
	FLOW_INTERRUPTED, /* a FUP has said where; the next packet says what for */
	FLOW_ABORTED,	  /* likewise, by a transaction's abort */
	FLOW_LOST,
	FLOW_IN_MISSING_KERNEL,
	FLOW_IN_GUEST,
	FLOW_SKIMMING, /* no code is walked */
};

/* What the flow tells whoever keeps track of threads, who may then change the block cache's view. */
enum flow_news { FLOW_WILL_RESUME, FLOW_WILL_CHANGE_RING, FLOW_WILL_LEAVE_KERNEL, FLOW_SWITCHES_THREADS };

struct flow {
	struct block *block; /* about to run; the graph's `nowhere` unless following */
	uint64_t bias;	     /* from its addresses to virtual ones */
	uint64_t instructions;
	struct transfer *next, *limit; /* the room in chunk->transfers */
	size_t settled;		       /* the transfers before this one are another thread's */

	struct block_cache *cache;
	struct chunk *chunk;
	enum flow_state state;
	bool is_watched;   /* branch ranges, code or inlined functions are wanted */
	bool skims;	   /* there are no TNT packets, or they are not to be read */
	bool loaded_stack; /* since the last indirect jump */
	bool left_guest;   /* and has not resumed since */
	size_t next_probe; /* in branch ranges */
	uint64_t interrupted_at;
	enum gap_cause ring_damage; /* why the ring may lack a return */
	void (*tell)(void *listener, struct flow *, enum flow_news);
	void *listener;
	struct return_stack ring;
};

/* TNT bits, oldest highest, above a stop bit and zeros. */
typedef uint64_t branch_bits;
#define NO_BRANCH_BITS ((branch_bits)1 << 63)

void flow_init(struct flow *, struct block_cache *, struct chunk *);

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

/* Walks on to the address in a FUP, or starts there if the flow is lost or cannot get there. */
void flow_reach(struct flow *, uint64_t address);

/* Only the walk. False, after a gap, if control cannot get there. */
bool flow_walk_to(struct flow *, uint64_t address);

/* Walks the direct branches ahead: all, or those before the block with `address` if it is not NULL. */
void flow_run_ahead(struct flow *, const uint64_t *address);

/* Like flow_reach(), for a FUP that stands for an interrupt or a fault, or for a transaction's abort. */
void flow_interrupt(struct flow *, uint64_t address);
void flow_abort(struct flow *, uint64_t address);

/* Walks on past the next ptwrite instruction. */
void flow_pass_ptwrite(struct flow *);

void flow_enter_guest(struct flow *);
void flow_leave_guest(struct flow *);

/* Starts following at `address`, with a transfer of `kind`. */
void flow_start(struct flow *, enum transfer_kind kind, uint64_t address);

/* Gives up until the trace names an address again. */
void flow_lose(struct flow *, enum gap_cause);

/* Writes down a transfer that leaves control where it is. The result is good until the next one. */
struct transfer *flow_add_transfer(struct flow *, enum transfer_kind, unsigned detail, uint64_t value);

/* Ends the branch range that is being followed, as at the end of a chunk. */
void flow_end_range(struct flow *, enum range_ending);
