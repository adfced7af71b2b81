/* Reads the elements of an ETM stream, from any position, a few at a time. It starts at the next sync point
 * (an A-sync packet), and after damage it goes on at the one after. */
#pragma once

#include "trace/etm/packets.h"

struct etm_reader {
	const struct trace_stream *stream;
	uint64_t position; /* of the next byte to read */
	size_t step;	   /* how many to read at once */
	struct etm_packets packets;
	struct error *error;
};

/* Moves `*position` to the first sync point from there on, or to the end of the stream. */
bool etm_find_sync(const struct trace_stream *, uint64_t *position, struct error *);

/* False if the stream cannot be decoded; deinit it either way. It must not move afterwards. */
bool etm_reader_init(struct etm_reader *, const struct trace_stream *, uint64_t position, struct error *);
void etm_reader_deinit(struct etm_reader *);

/* Some more elements, maybe none, which last until the next call. NULL at the end, and after an error. */
const struct etm_elements *etm_reader_next(struct etm_reader *);
