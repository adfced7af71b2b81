/* Reports the code that ran, for a listing and for costs by line. The flow emits a TRANSFER_CODE for each
 * range of straight code, which gets its time and its count of instructions as any transfer does. */
#pragma once

#include "trace/chunk.h"
#include "trace/graph.h"

/* Follows the walk of a chunk. It gives each TRANSFER_CODE its range, and moves its instructions
 * on to the next other transfer, which is then what it would have been without code. */
void code_ranges_finish(struct chunk *, struct block_cache *);
