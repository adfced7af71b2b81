/* Finds where a chunk of Intel PT can start. */
#pragma once

#include "trace/chunk.h"

/* See find_sync in packet_decoder.h. */
bool find_psb(struct chunk_place *, uint64_t position, struct error *);
