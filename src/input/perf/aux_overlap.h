/* A snapshot is a copy of a ring buffer, so it repeats the end of the one before unless the ring went
 * all the way round. Positions do not tell, since the hardware does not count its rounds; the bytes do. */
#pragma once

#include "input/perf/aux_streams.h"

/* True if `next` continues `piece`. It then sets next->repeated, and how much padding ends `piece`. */
bool aux_find_overlap(const struct trace_settings *, const struct aux_piece *piece, struct aux_piece *next,
		      uint64_t *padding);
