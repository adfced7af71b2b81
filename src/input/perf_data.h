/* The reader of perf.data files. */
#pragma once

#include "recording/recording.h"

/* Adds the file to the catalog as a recording. */
bool perf_data_read(struct catalog *, const struct file *, struct error *);
