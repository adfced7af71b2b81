/* CoreSight's frames, by which several trace units share a buffer (CoreSight Architecture Specification,
 * "Trace Formatter"). Each frame of 16 bytes holds data, and changes of the trace id that the data belongs
 * to. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum { FRAME_SIZE = 16, TRACE_IDS = 128 };

/* All zeros to begin with. */
struct unframer {
	unsigned id; /* 0 is padding, and stands for data before the first id too */
	struct buffer data[TRACE_IDS];
};

/* Appends the data of whole frames to `data`, and returns how many bytes it took. It stops after a barrier,
 * which Linux puts where trace was lost, and then sets `*met_barrier`. */
size_t unframer_take(struct unframer *, const uint8_t *bytes, size_t size, bool *met_barrier);

void unframer_free(struct unframer *);
