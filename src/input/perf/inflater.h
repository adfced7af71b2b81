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
	bool is_broken;	     /* input is ignored until a new frame starts */
	bool has_complained; /* each file gets one warning at most */
	const char *problem; /* for the caller to report, and then clear */
};

bool starts_zstd_frame(struct cursor);

/* The bytes must last until perf_inflater_next() has no more. */
void perf_inflater_feed(struct perf_inflater *, struct cursor bytes);

/* The next whole record, or an empty cursor if that needs more input. */
struct cursor perf_inflater_next(struct perf_inflater *, bool swapped);
void perf_inflater_next_file(struct perf_inflater *);
void perf_inflater_free(struct perf_inflater *);
