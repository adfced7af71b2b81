/* Cuts the pieces of an Arm trace at its AUX records. The hardware starts afresh for each of those, and perf
 * may have put several in one piece, or have split one. */
#pragma once

#include "input/perf/aux_streams.h"

/* What an AUX record says: the hardware wrote these bytes of a buffer, and then stopped. */
struct aux_report {
	struct origin origin;
	uint64_t position, size, flags;
	uint32_t owner; /* the CPU or the thread of the buffer; set by aux_fragments_make() */
};

struct aux_reports {
	struct aux_report *at;
	size_t count, capacity;
};

struct aux_fragment {
	struct trace_stream bytes; /* with the buffer's CPU and thread */
	struct aux_report report;  /* all zeros if no record covers it */
	size_t order;
};

struct aux_fragments {
	struct aux_fragment *at;
	size_t count, capacity;
};

/* In the order in which they ended. The caller frees the pieces of their bytes. */
struct aux_fragments aux_fragments_make(struct aux_pieces *, struct aux_reports *reports, bool is_snapshot);
