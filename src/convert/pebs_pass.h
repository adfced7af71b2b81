/* Makes samples of the PEBS records in a trace, each with the call stack that the trace has at that moment.
 * Only decoding finds them, so this comes before the plan. They are kept in a temporary file, and from then
 * on come from their recording's source, like any other sample. */
#pragma once

#include "base/progress.h"
#include "convert/options.h"
#include "recording/recording.h"

/* It does nothing unless an event was recorded with aux-output. */
bool pebs_pass_run(struct recording_set *, const struct options *, struct progress_display, struct error *);
