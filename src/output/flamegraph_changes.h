/* The frames of a flame graph that shows what changed since a baseline. */
#pragma once

#include "analysis/compare/comparison.h"

struct changed_frame {
	const struct identity *identity;
	uint32_t depth;
	uint64_t total, self; /* its width: the weight now, or under [gone] the weight that was lost */
	int64_t growth;	      /* in it and below it, without noise and what only moved */
	int64_t before;	      /* the total of the same stack in the baseline, or -1 if that has no stacks */
	bool is_gone;
};

struct changed_frames {
	struct changed_frame *at;
	size_t count, capacity;
};

/* Depth first: the stacks as they are now, and then under a frame [gone] those that the baseline had. Frames
 * lighter than `least` are left out, which is chosen so that about `most` remain. */
struct changed_frames changed_frames_of(const struct comparison *, size_t most, uint64_t *least);

/* Red for growth and blue for shrinking, the deeper the more. flamegraph.js has the same formula. */
struct short_text changed_frame_colour(const struct changed_frame *);
