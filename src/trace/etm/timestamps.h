/* The timestamps of an ETM trace, and how they become the recording's time. From Armv8.4 on they count the
 * CPU's own timer, whose conversion perf records. Before, they count a clock of the chip's choosing. */
#pragma once

#include "trace/chunk.h"

/* See find_sync in packet_decoder.h. */
bool etm_find_chunk_start(struct chunk_place *, uint64_t position, struct error *);

/* See check_clock in packet_decoder.h. */
bool etm_check_clock(struct recording *, struct error *);
