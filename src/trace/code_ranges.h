/* Reports the code that ran, for a listing and for costs by line. The flow emits a TRANSFER_CODE for each
 * range of straight code, which gets its time and its count of instructions as any transfer does. */
#pragma once

#include "trace/chunk.h"
#include "trace/graph.h"

/* Call this after a chunk has been decoded. It gives each TRANSFER_CODE its range, and adds its count of
 * instructions to the next transfer of another kind. Those are then as they would have been without code. */
void code_ranges_finish(struct chunk *, struct block_cache *);
