/* Applies the user's selection to the segments of a decoded chunk. */
#pragma once

#include "trace/chunk.h"
#include "trace/request.h"

/* Counts what is selected of the segment, and notes which of its branch ranges are. `stats` is the
 * calling thread's own, and `worker` its number. */
void segment_count_selected(struct chunk *, struct segment *, const struct decode_request *, struct stats *,
			    size_t worker);

/* Starts a segment wherever a thread's name changes, so that --comm can take or leave each one whole. */
void segments_split_at_renames(struct chunk *);
