/* The Intel PT decoder: bytes in, control transfers out. Chunks are decoded in parallel, and their
 * stretches are then merged by time, so that a sink gets each thread's transfers in order. */
#pragma once

#include "base/conveyor.h"
#include "base/progress.h"
#include "pt/graph.h"
#include "pt/request.h"

enum { USUAL_CHUNK_SIZE = 60 << 10 };

struct decoder_bench;

/* It keeps the block graph from one pass to the next. */
struct decoder {
	const struct catalog *catalog;
	struct crew *crew;
	uint64_t chunk_size;
	struct graph graph;
	struct decoder_bench *benches;
};

void decoder_init(struct decoder *, const struct catalog *, struct crew *, struct decode_options);
void decoder_deinit(struct decoder *);

/* Lowers `*time` to when the trace starts, if that is earlier. */
bool decoder_find_start(const struct decoder *, uint64_t *time, struct error *);

/* One pass over all trace in the catalog, or until the sink has had enough. The sink is called by one
 * thread at a time, but not always the same.  */
bool decoder_run(struct decoder *, struct transfer_sink, struct decode_request, const struct progress *,
		 struct error *);
