/* Samples in, timeline events out. */
#pragma once

#include "base/progress.h"
#include "recording/recording.h"
#include "recording/selection.h"
#include "recording/tally.h"
#include "stack/timeline.h"

struct sample_options {
	const struct selection *selection;
	const char *event; /* the one that makes the slices; NULL for the first */
	bool hides_inlined, stitches_lbr, shows_stubs;
};

/* One pass over the catalog's samples; there may be several. It ends early once `*is_done` is set. */
bool samples_pass(const struct catalog *, const struct sample_options *, struct timeline *, struct tally *,
		  const _Atomic bool *is_done, struct progress, struct error *);
