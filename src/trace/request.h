/* What a pass over the trace is asked for, besides its transfers. */
#pragma once

#include "recording/code.h"
#include "recording/selection.h"
#include "recording/stats.h"
#include "trace/chunk.h"

/* Passes each segment's transfers on to the sink in the decoder's place, and may add its own. It sees the
 * segment's branch ranges too, if it wants them. */
struct segment_relay {
	bool (*deliver)(void *context, const struct chunk *, const struct segment *, const struct transfer *,
			struct transfer_sink); /* or NULL */
	void *context;
	bool wants_ranges;

	/* Or NULL. It runs on the thread that has decoded the chunk, but not for every chunk. */
	void (*prepare)(struct chunk *);
};

struct decode_request {
	const struct selection *selection; /* what is counted; the pass ends soon after it. NULL for all. */
	struct stats *stats;		   /* or NULL */
	const struct range_sink *ranges;   /* or NULL */
	struct code_counts *code_counts;   /* what `counts_code` counted, or NULL */

	uint64_t tail_size; /* decodes only about so many bytes at the end of each stream; 0 for all */
	struct segment_relay relay;
};
