/* Keeps the addresses of sampled stacks, for costs by line. Each distinct stack is stored once. */
#pragma once

#include "base/arena.h"
#include "recording/code.h"
#include "sample/backtrace.h"

/* All zeros is an empty one. */
struct frame_store {
	struct map callees; /* by caller, and a hash of the rest */
	struct arena arena;
};

/* The innermost frame of the backtrace's addresses, or NULL if it has none. */
const struct sampled_frame *frame_store_add(struct frame_store *, const struct backtrace *);
void frame_store_free(struct frame_store *);
