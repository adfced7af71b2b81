/* What a pass over the trace is asked for, besides its transfers. */
#pragma once

#include "pt/leg.h"
#include "recording/selection.h"
#include "recording/tally.h"

struct decode_request {
	const struct selection *selection; /* what is counted; the pass ends soon after it. NULL for all. */
	struct tally *tally;		   /* or NULL */
	const struct leg_sink *legs;	   /* or NULL */
};
