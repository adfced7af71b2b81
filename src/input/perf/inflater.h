/* The one zstd stream that `perf record -z` spreads over its COMPRESSED records, and over all the files of
 * a set. It is never closed, and the records in it may straddle those that carry it. */
#pragma once

#include "input/perf/header.h"

/* All zeros to begin with. */
struct perf_inflater {
	struct ZSTD_DCtx_s *stream;
	struct cursor input;
	struct buffer output;
	size_t taken; /* of the output */
	uint64_t bytes_in, bytes_out;
	bool is_drained;
	bool is_broken;	     /* until a new frame starts */
	bool has_complained; /* about this file */
	const char *problem; /* news for the user, which the caller clears */
};

bool starts_zstd_frame(struct cursor);

/* The bytes must last until perf_inflater_next() has no more. */
void perf_inflater_feed(struct perf_inflater *, struct cursor bytes);

/* A whole record, or nothing. */
struct cursor perf_inflater_next(struct perf_inflater *, bool swapped);
void perf_inflater_next_file(struct perf_inflater *);
void perf_inflater_free(struct perf_inflater *);
