/* The optional descriptions in a perf.data file. */
#pragma once

#include "input/perf/header.h"

bool perf_feature_is_wanted(uint64_t feature);

/* Adds a wanted feature to the header. False if it is damaged. */
bool perf_feature_read(struct perf_header *, uint64_t feature, struct cursor contents);

/* One entry of the build id list, less its record header. */
void perf_build_id_read(struct perf_header *, uint16_t misc, struct cursor *body);
