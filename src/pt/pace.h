/* Gives transfers their times. Timing packets are far apart, so the time between two of them is shared out
 * by instruction count. Until then, a transfer's `time` holds the count of instructions so far. */
#pragma once

#include "recording/transfer.h"

/* A moment that the trace vouches for. */
struct anchor {
	uint64_t time, instructions, cycles;
};

struct pace {
	struct anchor anchor;
	size_t timed;	     /* how many transfers have their times */
	bool has_waited;     /* among the others, each RESUME ends a wait of unknown length */
	double usual;	     /* nanoseconds an instruction, when last there was no wait */
	struct anchor given; /* to the last transfer that was timed */
};

void pace_init(struct pace *, uint64_t time, double usual);

/* Times the transfers up to `count`, which came before `next`. `is_waiting` says that a wait lasts to it. */
void pace_share_out(struct pace *, struct transfer *, size_t count, struct anchor next, bool is_waiting);

/* Where the usual pace would be after so many instructions. */
static inline uint64_t pace_estimate(const struct pace *pace, uint64_t instructions)
{
	uint64_t since = instructions - MIN(instructions, pace->anchor.instructions);
	return pace->anchor.time + (uint64_t)((double)since * pace->usual);
}

static inline void pace_anchor(struct pace *pace, struct transfer *transfers, size_t count,
			       struct anchor next, bool is_waiting)
{
	next.time = MAX(next.time, pace->anchor.time);
	next.instructions = MAX(next.instructions, pace->anchor.instructions);
	if (count > pace->timed)
		pace_share_out(pace, transfers, count, next, is_waiting);
	pace->anchor = next;
}
