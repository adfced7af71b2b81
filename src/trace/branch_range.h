/* Every taken branch, for those who count them. Recording these costs time, so it is done only on request. */
#pragma once

#include "recording/thread.h"
#include "trace/block.h"

enum range_ending {
	/* `last` ran, and its branch went to the start of the next range, unless that one is not selected. */
	RANGE_ENDS_IN_BRANCH,
	/* Control stopped before `last` ran. The thread's next range continues this one if it starts there.
	 */
	RANGE_STOPS,
	/* A gap began before `last` ran. */
	RANGE_IS_LOST,
};

/* Code that ran straight from the start of one block to another. Either may be undecodable, and then
 * have no program. The blocks last as long as the decoder. */
struct branch_range {
	const struct block *first, *last;
	uint32_t transfer_count; /* how many transfers the chunk had when the range ended */
	uint8_t ending;
	bool is_probed; /* a TRANSFER_PROBE asks for the call stack just after its branch */
};

/* Gets the branch ranges of each selected segment twice. */
struct range_sink {
	/* In parallel and in no order; `worker` is as in ordered_queue.h, but may also equal the thread
	 * pool's size. */
	void (*count)(void *context, size_t worker, const struct thread *, const struct branch_range *,
		      size_t count);
	/* In order, just before the segment's transfers go to their sink. */
	void (*join)(void *context, const struct thread *, const struct branch_range *, size_t count);
	void *context;
	unsigned probe_period; /* about how many branch ranges go by between probes; 0 for none */
};
