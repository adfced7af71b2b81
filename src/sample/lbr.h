/* LBR call stacks. The hardware keeps the innermost calls in a ring, where a deep stack overwrites its own
 * outer calls. An earlier sample of the thread may still have had those. */
#pragma once

#include "base/vector.h"
#include "recording/sample.h"

struct lbr_calls {
	const struct branch *at; /* innermost first */
	size_t count;
	bool is_cut;
};

/* All zeros is a new one. */
struct lbr_stitcher {
	VECTOR(struct lbr_history) by_thread;
};

struct lbr_calls lbr_as_recorded(const struct sample *);

/* The sample's calls, continued by those of its thread's sample before if the two overlap. The result is
 * good until the next call. */
struct lbr_calls lbr_stitch(struct lbr_stitcher *, const struct sample *);
void lbr_stitcher_free(struct lbr_stitcher *);
