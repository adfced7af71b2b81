/* Reads the samples of a run again, for a pass over them. */
#pragma once

#include "recording/sample.h"

/* A source's read_samples(), for a struct perf_run. */
bool perf_replay(void *run, struct sample_sink, const struct progress *, struct error *);
