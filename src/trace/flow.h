/* Follows control through the block graph as a packet decoder directs it, and writes down the transfers.
 * The trace says which way each conditional branch went and where each indirect one did. Direct branches are
 * walked only when the next such packet comes, because an interrupt may have stopped control among them.
 * flow.c takes what steers control, flow_stops.c what starts and stops it, and flow_guests.c what enters and
 * leaves a guest. */
#pragma once

#include "trace/chunk.h"
#include "trace/graph.h"
#include "trace/return_stack.h"

enum flow_state {
	FLOW_FOLLOWING,
	FLOW_PAUSED,		/* tracing is off */
	FLOW_INTERRUPTED,	/* it is known where; the next packet says where control went */
	FLOW_ABORTED,		/* likewise, by a transaction's abort */
	FLOW_LOST,		/* in a gap */
	FLOW_IN_MISSING_KERNEL, /* in a kernel whose code is not at hand */
	FLOW_IN_GUEST,		/* and none of its threads is being followed */
	FLOW_ADDRESSES_ONLY,	/* tracing is on, and `walks_no_code` is set */
};

/* The moments at which another thread, or other code, may be running. The listener then updates the block
 * cache's view. */
enum flow_event {
	FLOW_WILL_RESUME,
	FLOW_WILL_CHANGE_PRIVILEGE,
	FLOW_WILL_LEAVE_KERNEL,
	FLOW_SWITCHES_THREADS,
	FLOW_WILL_START_IN_GUEST, /* at `start_address`; unless a guest's thread then runs, it does not */
};

/* The packet decoder, as far as the report of a mismatch needs it. */
struct packet_source {
	uint64_t (*position)(const void *context); /* in the stream, of the last byte that it has taken */
	const void *context;
};

struct flow {
	struct block *block; /* about to run; the graph's `nowhere` unless following */
	uint64_t bias;	     /* a block's address plus this is its virtual address */
	uint64_t instructions;
	struct transfer *next, *limit; /* the room in chunk->transfers */
	size_t segment_start;	       /* the transfers before this one are another thread's */

	const uint8_t *code_end; /* in the bytes of the last block that ran, unless it branched */
	const struct block
		*unreported; /* where blocks are counted: the last one, if no transfer has followed it */

	struct block_cache *cache;
	struct chunk *chunk;
	enum flow_state state;
	bool wants_detail;  /* branch ranges, a listing or inlined functions */
	bool walks_no_code; /* conditional branches were not recorded, or are not to be read */
	bool loaded_stack;  /* the stack pointer was loaded since the last indirect jump */
	bool left_guest;    /* and has not resumed since */
	bool is_in_guest;
	unsigned skipped_guest_code;	   /* since the VM entry; see enum guest_code */
	const struct thread *guest_thread; /* between its begin and its end; else NULL */
	uint64_t interrupted_at, start_address;
	struct packet_source source;
	void (*notify)(void *listener, struct flow *, enum flow_event);
	void *listener;
	enum gap_cause returns_lost_by; /* the cause of the gap to report if `returns` runs empty */
	struct return_stack returns;
};

/* Which way some branches went, 1 for taken. The oldest is the highest bit; after the last come a 1 and
 * zeros. */
typedef uint64_t branch_bits;
#define NO_BRANCH_BITS ((branch_bits)1 << 63)

void flow_init(struct flow *, struct block_cache *, struct chunk *, struct packet_source);

/* Whether the steps of fast_steps.h can give the detail that is wanted: none, branch ranges, or the code if
 * none of it changes. */
bool flow_may_go_fast(const struct flow *);

static inline size_t flow_transfer_count(const struct flow *flow)
{
	return (size_t)(flow->next - flow->chunk->transfers.at);
}

/* Takes the bits. If an indirect branch comes before they are used up, it returns the rest, to be given again
 * after that branch's target. */
branch_bits flow_take_branches(struct flow *, branch_bits);

/* Takes the target of the next indirect branch, or of an interrupt. */
void flow_take_target(struct flow *, uint64_t address);

/* Tracing stops. `address` is where control went, or NULL if the trace does not say. If `may_be_filtered`, a
 * direct branch out of the traced ranges may be what stopped it, even without an address. */
void flow_pause(struct flow *, const uint64_t *address, bool may_be_filtered);

/* Tracing stops before the flow's block runs. */
void flow_pause_here(struct flow *, enum pause_cause);

/* Walks on to `address`, or starts there if the flow is lost or cannot get there. */
void flow_reach(struct flow *, uint64_t address);

/* Walks on to `address`. False, after a gap, if control cannot get there. */
bool flow_walk_to(struct flow *, uint64_t address);

/* Walks the direct branches ahead: all, or those before the block with `address` if it is not NULL. */
void flow_run_ahead(struct flow *, const uint64_t *address);

/* Control was interrupted just before `address`. */
void flow_interrupt(struct flow *, uint64_t address);

/* Likewise by a transaction's abort. If `distrusts_target`, the last branch's target may have been wrong. */
void flow_abort(struct flow *, uint64_t address, bool distrusts_target);

/* Walks on past the next ptwrite instruction. */
void flow_pass_ptwrite(struct flow *);

/* `is_restated` if the entry itself lies before the chunk. */
void flow_enter_guest(struct flow *, bool is_restated);
void flow_leave_guest(struct flow *, enum guest_ending);

/* The second does nothing unless one has begun. */
void flow_begin_guest_thread(struct flow *, const struct thread *);
void flow_end_guest_thread(struct flow *, enum guest_ending);

/* The guest goes to code that is not at hand. */
void flow_skip_guest_code(struct flow *, uint64_t address);

/* Whether the program at that address is unknown, or its bytes are. */
bool flow_lacks_code(struct flow *, uint64_t address);

/* Starts following at `address`, with a transfer of `kind`. */
void flow_start(struct flow *, enum transfer_kind kind, uint64_t address);

/* Gives up until the trace names an address again. */
void flow_lose(struct flow *, enum gap_cause);

/* Writes down a transfer that leaves control where it is. The result is good until the next one. */
struct transfer *flow_add_transfer(struct flow *, enum transfer_kind, unsigned detail, uint64_t value);

/* Ends the branch range that is being followed, as at the end of a chunk. */
void flow_end_range(struct flow *, enum range_ending, enum range_exit);
