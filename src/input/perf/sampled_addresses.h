/* Picks a sample's user addresses, by which programs without a recorded build id are tested. */
#pragma once

#include "input/perf/sample.h"
#include "recording/sampled_code.h"

void perf_sampled_addresses_add(struct sampled_code *, const struct perf_record *,
				const struct perf_sample *);
