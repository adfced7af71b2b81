/* Every taken branch, for those who count them. Recording these costs time, so it is done only on request. */
#pragma once

#include "recording/thread.h"
#include "trace/block.h"

enum range_ending {
	RANGE_ENDS_IN_BRANCH, /* `last` ran, and its branch went to the next branch range, if that is selected
				 too */
	RANGE_STOPS,   /* before `last` ran. The thread's next branch range continues this one if it starts at
			  `last`. */
	RANGE_IS_LOST, /* before `last` ran, in a gap */
};

/* Code that ran straight from the start of one block to another. Either may be undecodable, and then
 * have no program. The blocks last as long as the decoder. */
struct branch_range {
	const struct block *first, *last;
	uint32_t transfer_count; /* of the chunk, by then */
	uint8_t ending;
	bool is_probed; /* a TRANSFER_PROBE follows its branch, before any other branch */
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
