/* The reader of perf.data files. It sorts them into runs of perf record, each of which is a recording. */
#pragma once

#include "input/input.h"

bool perf_data_read(struct recording_set *, const struct input *const *, size_t count,
		    const struct input *only, struct error *);

/* The number that --switch-output puts after a file's name, or 0. */
uint64_t perf_data_timestamp(const char *path);

/* Of inputs in the order of their timestamps, how many come before the files of the last run. */
size_t perf_data_newest_set(const struct input *, size_t count);
