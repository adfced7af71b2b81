/* The records of a perf.data file that describe threads and mappings, made from a recording set. */
#pragma once

#include "base/buffer.h"
#include "recording/recording.h"
#include "recording/selection.h"

struct perfdata_sideband;

/* It describes the selected threads, and the ancestors from which they inherit. */
struct perfdata_sideband *perfdata_sideband_new(const struct recording_set *, const struct selection *,
						bool has_cpus);
void perfdata_sideband_free(struct perfdata_sideband *);

/* Adds the next record, if that is due before the sample. After the last sample, pass NULL for the rest. */
bool perfdata_sideband_add_next(struct perfdata_sideband *, const struct sample *, struct buffer *out);

/* Adds a record of `type` for each mapped program that has a build id. */
void perfdata_sideband_add_build_ids(const struct perfdata_sideband *, uint32_t type, struct buffer *out);
