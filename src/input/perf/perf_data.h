/* The reader of perf.data files. It sorts them into runs of perf record, each of which is a recording. */
#pragma once

#include "input/input.h"

bool perf_data_read(struct recording_set *, const struct input *const *, size_t count, struct split *,
		    struct error *);

/* The index of the first file of the last run. The inputs are in the order of their timestamps. */
size_t perf_data_newest_set(const struct input *, size_t count);
