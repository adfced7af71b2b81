/* A chunk: a part of one stream from a sync point to a later one, which can be decoded on its own. */
#pragma once

#include "recording/recording.h"
#include "recording/transfer.h"
#include "trace/branch_range.h"
#include "trace/mismatch.h"
#include "trace/packed_transfers.h"

struct chunk_place {
	const struct recording *recording;
	const struct trace_stream *stream;
	uint64_t start, end; /* in the stream */
	uint64_t time;	     /* at its start; 0 if the trace has no time */
	uint64_t tsc_offset; /* what the guest that was met last adds to its timestamps */
	bool is_first;	     /* of its stream */
	uint64_t watermark;  /* no later chunk of any stream starts before this time */
};

/* A run of transfers, during which one thread stayed on its CPU. */
struct segment {
	const struct thread *thread;
	const struct sched_interval *interval; /* or NULL */
	uint64_t time;			       /* orders it among other CPUs' segments */
	size_t first, count;
	size_t first_range, range_count;
	uint64_t time_before; /* of the transfer before the first, once the chunk is packed */
	size_t first_selected_range, selected_range_count;
};

struct chunk {
	struct chunk_place place;
	VECTOR(struct transfer) transfers;
	VECTOR(struct segment) segments;
	VECTOR(struct branch_range) ranges;
	bool wants_ranges;
	struct mismatch mismatch;
	struct error error;

	struct packed_transfers packed; /* in place of `transfers`, or empty */
	size_t merged_segments;

	/* What the relay has prepared, and how that is freed; see request.h. It stays when the chunk is
	 * reused. */
	void *prepared;
	void (*free_prepared)(void *);
	bool is_prepared; /* since it was last decoded */
};

void chunk_pack(struct chunk *);

/* Moves what the merge needs of a packed chunk to a new one. The old keeps its room, for the next decoding.
 */
struct chunk *chunk_take_packed(struct chunk *);

/* Frees the struct too. It may be NULL. */
void chunk_free(struct chunk *);
