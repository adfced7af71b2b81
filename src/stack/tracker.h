/* What stack/ keeps for each traced thread, and what they all share. */
#pragma once

#include "recording/stats.h"
#include "stack/code_queue.h"
#include "stack/gap_fill.h"
#include "stack/hypotheses.h"
#include "stack/prepass.h"
#include "stack/suspended_stacks.h"
#include "stack/usual_depths.h"
#include "symbols/dwarf/landing_pads.h"

struct candidate;
struct tracker;

/* Is shown a thread's stack at each TRANSFER_PROBE, in order. */
struct probe_sink {
	void (*see)(void *context, const struct transfer *probe, const struct tracker *); /* or NULL */
	void *context;
};

/* Shared by the trackers of one pass. */
struct tracking {
	struct timeline *timeline;
	struct functions *functions;
	struct stats *stats;
	const struct selection *selection; /* which gaps and marks to count; NULL for all */
	struct probe_sink probes;
	struct prepass *prepass;
	bool is_prepass; /* outer frames are being collected, not used */
	bool has_met_mid_stack;
	bool marks_call_sites;			   /* with EVENT_CALL_SITE */
	VECTOR(struct tracker *) trackers;	   /* by thread */
	VECTOR(struct suspended_stacks) suspended; /* by process */
	struct fiber_list forgotten_fibers;	   /* whose numbers are free */
	uint32_t fiber_count;
	uint64_t horizon;	  /* the other threads have been followed up to this time */
	struct map fiber_entries; /* the functions that fibers have started in */
	struct landing_pads pads;

	/* Scratch space. */
	struct lookahead lookahead, far_lookahead;
	struct transfers fill;
	struct frames spare_frames;
	struct inlined_slices spare_inlined;
	VECTOR(struct candidate) candidates;
};

/* The frames that the unwinder has looked up in a row, from one place at one depth. */
struct unwinder_steps {
	uint64_t place;
	size_t depth, count;
};

enum tracker_state { TRACKER_NOT_STARTED, TRACKER_RUNNING, TRACKER_PAUSED, TRACKER_LOST };

struct tracker {
	struct tracking *tracking;
	const struct thread *thread;
	struct call_stack stack;
	struct fiber_switch scheduler; /* the stack that Go's scheduler runs on in this thread, once it has */
	struct fiber_switch fiber;     /* the one that runs; all zeros until the thread first switches */
	unsigned slack;		       /* see returns_to() */
	enum tracker_state state;
	uint64_t start_count;
	uint64_t next_rename; /* the time of the next one or of an exec, or UINT64_MAX */

	function_id wait;	 /* the slice that is open while paused or lost, such as [syscall]; or none */
	unsigned wait_cause;	 /* a pause_cause or a gap_cause */
	uint64_t resume_address; /* while paused */
	size_t off_cpu_shown;	 /* how many of thread->off_cpu have become slices */

	struct hypotheses hypotheses;
	struct transfers before_gap; /* see gap_fill_keep_context() */
	bool has_filled_gap;	     /* and waits for more lookahead to go on after it */
	struct usual_depths usual_depths;
	struct unwinder_steps unwinder_steps;
	struct frames at_fork; /* the parent's stack at the fork, until this thread starts */
	uint64_t fork_address;
	size_t forks_copied;	      /* how many of thread->forks have been given their stacks */
	struct frames at_transaction; /* the stack when the open TSX transaction began, or empty */
	uint64_t frequency, payload;
	unsigned payload_bits_left;

	/* Of a host's thread, and of a guest's; see guests.h. */
	bool has_met_guest, is_in_guest;
	struct tracker *guest, *last_guest; /* the first is NULL unless it runs now */
	struct tracker *host;		    /* that it last ran under */
	struct tracker *last_fed_host;	    /* likewise, counting the transfers that still wait */
	function_id thread_slice;	    /* which names it there, or none */
	struct fiber_switch as_fiber;
	bool is_at_vm_exit;

	/* The transfers that wait, from `first_pending` on. The first of them needs more lookahead, or is a
	 * change of stacks that must wait for the other threads. */
	VECTOR(struct transfer) pending;
	size_t first_pending;
	struct code_queue code;
	bool waits_for_others;
	bool has_sibling_threads;
	size_t retry_at;
};

struct tracker *tracker_of(struct tracking *, const struct thread *);
void tracking_free(struct tracking *);

static inline struct suspended_stacks *tracker_suspended_stacks(const struct tracker *tracker)
{
	return &tracker->tracking->suspended.at[tracker->thread->process->index];
}

/* NULL for a frame such as [truncated]. */
static inline const struct program *tracker_program(const struct tracker *tracker, const struct frame *frame)
{
	return function_get(tracker->tracking->functions, frame->function)->program;
}

/* Adds the transfer's time, instructions and cycles to the tracker. Call it only once the transfer is
 * decided: one that has to wait for lookahead is taken again, and would count twice. */
void tracker_advance(struct tracker *, const struct transfer *);

/* Whether the summary counts the transfer. */
bool tracker_counts(const struct tracker *, const struct transfer *);

/* The frame that a transfer arrives in. */
struct frame frame_for(const struct transfer *, uint64_t return_address, unsigned flags);
