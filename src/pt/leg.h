/* Every taken branch, for those who count them. Recording these costs time, so it is done only on request. */
#pragma once

#include "pt/block.h"
#include "recording/thread.h"

enum leg_ending {
	LEG_BRANCHES, /* `last` ran, and its branch went to the next leg, if that is selected too */
	LEG_STOPS,   /* before `last` ran. The thread's next leg continues this one if it starts at `last`. */
	LEG_IS_LOST, /* before `last` ran, in a gap */
};

/* Code that ran straight from the start of one block to another. Either may be undecodable, and then
 * have no program. The blocks last as long as the decoder. */
struct leg {
	const struct block *first, *last;
	uint32_t transfer_count; /* of the chunk, by then */
	uint8_t ending;
	bool is_probed; /* a TRANSFER_PROBE follows its branch, before any other branch */
};

/* Gets the legs of each selected stretch twice. */
struct leg_sink {
	/* In parallel and in no order; `bench` is as in conveyor.h, but may also equal the crew's size. */
	void (*count)(void *context, size_t bench, const struct thread *, const struct leg *, size_t count);
	/* In order, just before the stretch's transfers go to their sink. */
	void (*join)(void *context, const struct thread *, const struct leg *, size_t count);
	void *context;
	unsigned probe_period; /* about how many legs go by between probes; 0 for none */
};
