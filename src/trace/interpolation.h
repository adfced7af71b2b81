/* Gives transfers their times. Timing packets are far apart, so the time between two of them is shared out
 * by instruction count. Until then, a transfer's `time` holds the count of instructions so far. */
#pragma once

#include "recording/transfer.h"
#include "trace/block_counter.h"

/* A timestamp in the trace, with the counts at that moment. */
struct anchor {
	uint64_t time, instructions, cycles;
};

struct interpolation {
	struct anchor anchor;
	size_t timed;	     /* how many transfers have their times */
	bool has_waited;     /* among the untimed ones, each RESUME ends a pause of unknown length */
	double usual;	     /* nanoseconds an instruction, between the last two anchors without a pause */
	struct anchor given; /* the counts of the last transfer that was timed */
	struct block_counter *counter; /* whose blocks get times too, or NULL */
};

void interpolation_init(struct interpolation *, uint64_t time, double usual);

/* Times the transfers up to `count`, which came before `next`. `is_waiting` says that the thread is paused at
 * `next`. */
void interpolation_assign_times(struct interpolation *, struct transfer *, size_t count, struct anchor next,
				bool is_waiting);

/* The time at that count of instructions, if the code goes on at its usual pace. */
static inline uint64_t interpolation_estimate(const struct interpolation *interpolation,
					      uint64_t instructions)
{
	uint64_t since = instructions - MIN(instructions, interpolation->anchor.instructions);
	return interpolation->anchor.time + (uint64_t)((double)since * interpolation->usual);
}

static inline void interpolation_anchor(struct interpolation *interpolation, struct transfer *transfers,
					size_t count, struct anchor next, bool is_waiting)
{
	next.time = MAX(next.time, interpolation->anchor.time);
	next.instructions = MAX(next.instructions, interpolation->anchor.instructions);
	if (count > interpolation->timed || interpolation->counter)
		interpolation_assign_times(interpolation, transfers, count, next, is_waiting);
	interpolation->anchor = next;
}
