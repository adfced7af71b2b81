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

/* How control left the traced code, where a range stops. */
enum range_exit {
	RANGE_HAS_NO_EXIT,	/* it did not: the chunk ends here, say */
	RANGE_IS_INTERRUPTED,	/* at the start of `last` */
	RANGE_EXITS_BY_SYSCALL, /* just before `last` */
	RANGE_EXITS_BY_BRANCH,	/* the one that ends `last` */
};

/* Code that ran straight from the start of one block to another. Either may be undecodable, and then
 * have no program. The blocks last as long as the decoder. */
struct branch_range {
	const struct block *first, *last;
	uint64_t bias;		      /* from their addresses to virtual ones */
	uint32_t instructions;	      /* how many the chunk had when the range ended */
	uint32_t transfer_count : 28; /* likewise */
	uint32_t ending : 2, exit : 2;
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
};
