/* What a pass over the trace is asked for, besides its transfers. */
#pragma once

#include "recording/selection.h"
#include "recording/stats.h"
#include "trace/branch_range.h"

struct decode_request {
	const struct selection *selection; /* what is counted; the pass ends soon after it. NULL for all. */
	struct stats *stats;		   /* or NULL */
	const struct range_sink *ranges;   /* or NULL */
	uint64_t tail_size; /* decodes only about so many bytes at the end of each stream; 0 for all */
};
