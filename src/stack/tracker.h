/* What stack/ keeps for each traced thread, and what they all share. */
#pragma once

#include "recording/stats.h"
#include "stack/hypotheses.h"
#include "stack/prepass.h"
#include "stack/suspended_stacks.h"
#include "symbols/dwarf/landing_pads.h"

struct candidate;

/* Sees a thread's stack at each TRANSFER_PROBE, in order.  */
struct probe_sink {
	void (*see)(void *context, const struct thread *, uint64_t time, const struct frames *); /* or NULL */
	void *context;
};

/* Shared by the trackers of one pass. */
struct tracking {
	struct timeline *timeline;
	struct functions *functions;
	struct stats *stats;
	const struct selection *selection; /* of the gaps and marks that the stats counts; NULL for all */
	struct probe_sink probes;
	struct prepass *prepass;
	bool is_prepass; /* outer frames are being collected, not used */
	bool has_met_mid_stack;
	VECTOR(struct tracker *) trackers;	   /* by thread */
	VECTOR(struct suspended_stacks) suspended; /* by process */
	struct landing_pads pads;

	/* Scratch space. */
	struct lookahead lookahead;
	struct frames spare_frames;
	VECTOR(struct candidate) candidates;
};

enum tracker_state { TRACKER_UNBEGUN, TRACKER_RUNNING, TRACKER_PAUSED, TRACKER_LOST };

struct tracker {
	struct tracking *tracking;
	const struct thread *thread;
	struct call_stack stack;
	unsigned slack; /* see returns_to() */
	enum tracker_state state;
	uint64_t beginnings;
	uint64_t next_rename; /* the time of the next one or of an exec, or UINT64_MAX */

	function_id wait;	 /* the slice that is open while paused or lost, if any */
	unsigned wait_cause;	 /* a pause_cause or a gap_cause */
	uint64_t resume_address; /* while paused */
	size_t absences_shown;	 /* of thread->off_cpu */

	struct hypotheses hypotheses;
	struct frames at_fork; /* the parent's, until the thread begins */
	uint64_t fork_address;
	size_t forks_served;	      /* of thread->forks */
	struct frames at_transaction; /* at its start; empty outside one */
	uint64_t frequency, payload;
	unsigned payload_bits_left;

	VECTOR(struct transfer) pending; /* the first of which waits for evidence */
	size_t retry_at;
};

struct tracker *tracker_of(struct tracking *, const struct thread *);
void tracking_free(struct tracking *);

static inline struct suspended_stacks *tracker_suspended_stacks(const struct tracker *tracker)
{
	return &tracker->tracking->suspended.at[tracker->thread->process->index];
}

/* Moves the tracker's clock and counts on to the transfer. Nothing may change before this while a
 * decision can still have to wait, since the transfer is then taken again. */
void tracker_advance(struct tracker *, const struct transfer *);

/* Whether the summary counts the transfer. */
bool tracker_counts(const struct tracker *, const struct transfer *);

/* The frame that a transfer arrives in. */
struct frame frame_for(const struct transfer *, uint64_t return_address, unsigned flags);
