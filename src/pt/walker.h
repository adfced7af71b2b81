/* Decodes one chunk: reads its packets, and keeps the clock, the thread and the flow in step with them. */
#pragma once

#include "base/buffer.h"
#include "pt/chunk.h"
#include "pt/graph.h"

/* Fills in the chunk's transfers and stretches, or its error. `scratch` is for its bytes. */
void walk_chunk(struct chunk *, struct finder *, struct buffer *scratch);
