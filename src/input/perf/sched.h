/* The samples in perf.data that are about scheduling. */
#pragma once

#include "input/perf/sample.h"
#include "input/sched_samples.h"

/* Sets each event's `sched_event`, once the header has its events and their names. */
void perf_sched_classify(struct perf_header *, struct recording_set *);

/* From perf 6.16 on, a sample of --off-cpu has its thread, period and stack in its raw data. This puts them
 * in their usual places. False if it is damaged. */
bool perf_sched_unpack_off_cpu(struct perf_sample *);

static inline bool perf_sched_is_total(const struct perf_sample *sample)
{
	return sample->event->sched_event == SCHED_EVENT_OFF_CPU &&
	       (sample->origin.time >= OFF_CPU_TOTALS_TIME || !sample->origin.time);
}

void perf_sched_add_sample(struct builder *, const struct perf_sample *);
