/* Decodes one chunk: reads its packets, and keeps the clock, the thread and the flow in step with them. */
#pragma once

#include "base/buffer.h"
#include "trace/chunk.h"
#include "trace/graph.h"

/* Fills in the chunk's transfers and segments, or its error. `scratch` is for its bytes. */
void walk_chunk(struct chunk *, struct block_cache *, struct buffer *scratch);
