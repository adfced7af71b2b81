/* Writes the samples themselves as perf_sample packets, from which Perfetto makes the flame graph of a
 * selected area. They share one sequence, which interns their stacks. */
#pragma once

#include "output/results.h"

/* All zeros is a new one. */
struct perfetto_samples {
	VECTOR(bool) is_stack_known;
	VECTOR(uint32_t) frame_ids, mapping_ids; /* by function; by program plus one */
	uint32_t frame_count, mapping_count;
};

/* Batches come one at a time, in order. */
void perfetto_samples_add(struct perfetto_samples *, const struct results *, const struct batch *,
			  struct buffer *out);
void perfetto_samples_free(struct perfetto_samples *);
