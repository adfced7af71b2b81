/* Makes a recording's streams from a CoreSight trace: one for each trace unit in each fragment. Raw trace, as
 * TRBE writes it, is read where it lies. Trace in frames is taken out of them once, into a temporary file. */
#pragma once

#include "input/perf/aux_fragments.h"
#include "input/perf/etm_settings.h"

/* Takes over the fragments' pieces. */
bool etm_streams_make(struct aux_fragments *, const struct etm_setup *, struct recording *, struct error *);
