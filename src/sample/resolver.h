/* Finds a sample's stack, from whatever the sample holds: named frames, a call chain, a copy of the
 * user stack, an LBR call stack, or only an address. */
#pragma once

#include "sample/backtrace.h"
#include "sample/lbr.h"

struct resolver {
	struct functions *functions;
	struct places places;
	struct lbr_stitcher stitcher;
	bool stitches_lbr;
	struct map named_functions; /* by program and symbol */
	struct arena arena;	    /* for its values */
	struct backtrace backtrace;
};

/* The result has at least one function, and is good until the next call. */
const struct backtrace *resolver_resolve(struct resolver *, const struct sample *);
void resolver_free(struct resolver *);
