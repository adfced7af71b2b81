/* Puts the segments of decoded chunks in order of time, and hands them to the sink. This is the part of
 * decoding that only one thread at a time can do. */
#pragma once

#include "base/heap.h"
#include "trace/holes.h"
#include "trace/segments.h"

/* Set the first four members, and leave the rest zero. */
struct merge {
	struct transfer_sink sink;
	const struct decode_request *request;
	struct stats *stats; /* for the segments whose times only the merge knows */
	size_t worker;	     /* the number under which it counts their branch ranges */

	_Atomic bool is_stopped; /* the sink has had enough */
	struct heap waiting;	 /* chunks, by the time of their next segment */
	VECTOR(struct chunk *) spare;
	VECTOR(struct transfer) unpacked;
	uint64_t chunk_count;
	struct holes holes;
	struct map elapsed_by_thread; /* where the trace has no time */
};

/* Takes the chunk over, and delivers every segment that no later chunk can precede. Returns a chunk that it
 * has finished with, to be used again, or NULL. */
struct chunk *merge_add(struct merge *, struct chunk *);

void merge_free(struct merge *);
