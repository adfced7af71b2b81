/* The trace decoder: bytes in, control transfers out. Chunks are decoded in parallel, and their
 * segments are then merged by time, so that a sink gets each thread's transfers in order. */
#pragma once

#include "base/ordered_queue.h"
#include "base/progress.h"
#include "trace/graph.h"
#include "trace/request.h"

enum { USUAL_CHUNK_SIZE = 60 << 10, SHORT_CHUNK_SIZE = 15 << 10 };

struct decoder_worker;

/* It keeps the block graph from one pass to the next. */
struct decoder {
	const struct recording_set *set;
	struct thread_pool *pool;
	uint64_t chunk_size;
	bool packs_chunks; /* while they wait in the merge */
	struct graph graph;
	struct decoder_worker *workers;
};

void decoder_init(struct decoder *, const struct recording_set *, struct thread_pool *,
		  struct decode_options);
void decoder_deinit(struct decoder *);

/* Lowers `*time` to when the trace starts, if that is earlier. */
bool decoder_find_start(const struct recording_set *, uint64_t *time, struct error *);

/* One pass over all trace in the recording set, or until the sink has had enough. The sink is called by one
 * thread at a time, but not always the same.  */
bool decoder_run(struct decoder *, struct transfer_sink, struct decode_request, const struct progress *,
		 struct error *);
