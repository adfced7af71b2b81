/* The counts that the summary gives. Worker threads keep one each, and add them up at the end. */
#pragma once

#include "base/vector.h"
#include "recording/selection.h"
#include "recording/transfer.h"

/* All zeros is an empty one. */
struct stats {
	uint64_t instructions, calls, returns;
	uint64_t gaps[GAP_CAUSES], marks[MARK_KINDS];
	uint64_t clamped_times;
	unsigned missing_guest_code;	       /* see enum guest_code */
	uint64_t blocked_time, stackless_time; /* see wait_weights.h; only with those weights */
	bool has_fiber_switches;
	uint64_t ambiguous_resumes; /* of a fiber that others waited in the same place with */
	VECTOR(uint64_t) samples;   /* by event */
	uint64_t truncated_weight;  /* under a cut stack */
	VECTOR(uint64_t) weights;   /* by function: what was spent in its own code */
};

struct transfer_range {
	size_t first, end;
};

/* How many of a thread's transfers, from the first on, it made under one name. */
size_t transfers_before_rename(const struct thread *, const struct transfer *, size_t count);

/* Which of a thread's transfers are selected. If names are, the transfers must lie under one name.
 * `selection` may be NULL, and `cpu` -1 if it is unknown. */
struct transfer_range select_transfers(const struct selection *selection, const struct thread *, int32_t cpu,
				       const struct transfer *, size_t count);

/* Counts a segment of one thread's transfers. The weight is time, which code that is missing takes too. */
void stats_count_transfers(struct stats *, const struct functions *, const struct transfer *, size_t count);

/* A transfer counts the instructions since the one before. At each edge of the selected time, this corrects
 * the count to the share of them that ran inside. */
void stats_count_edges(struct stats *, const struct selection *, const struct transfer *, size_t count,
		       struct transfer_range selected);

void stats_add(struct stats *sum, const struct stats *);
void stats_free(struct stats *);
