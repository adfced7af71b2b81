/* With --overwrite or --tail-synthesize, perf describes the threads and their mappings at the end of a file,
 * in records without a time. They say how things stood at the end, but not since when. */
#pragma once

#include "recording/builder.h"

/* Gives a time to the changes of the file just read that have TIME_AT_END. `file_start` is when it began. */
void final_state_date(struct builder *, uint64_t file_start);
