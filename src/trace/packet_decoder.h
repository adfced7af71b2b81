/* What the decoder needs of a trace format. Everything else in trace/ is the same for all formats. */
#pragma once

#include "base/buffer.h"
#include "trace/chunk.h"
#include "trace/graph.h"

struct packet_decoder {
	const char *name;	     /* with its article, for messages */
	const char *missing_library; /* NULL unless this build lacks one that it needs */
	const char *packages;	     /* which provide that library */

	/* Settles the recording's `has_time` and `conversion`, where only the packets can. May be NULL. */
	bool (*check_clock)(struct recording *, struct error *);

	/* Moves the place's start to the first sync point from `position` on, or to the end of its stream.
	 * Where the sync point has a time, it raises the place's to it. */
	bool (*find_sync)(struct chunk_place *, uint64_t position, struct error *);

	/* Fills in the chunk's transfers and segments, or its error, by steering a flow (flow.h). Several
	 * threads call it at once, each with a cache and a scratch buffer of its own. */
	void (*decode)(struct chunk *, struct block_cache *, struct buffer *scratch);
};

const struct packet_decoder *packet_decoder_for(const struct recording *);

/* Fails, and names the package, if this build cannot decode one of the traces. */
bool packet_decoders_require(const struct recording_set *, struct error *);

/* The last step of loading the recordings. */
bool packet_decoders_check_clocks(struct recording_set *, struct error *);
