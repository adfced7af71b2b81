/* The samples in perf script's text that are about scheduling. */
#pragma once

#include "input/sched_samples.h"
#include "input/script/scanner.h"

static inline bool script_sched_is_total(enum sched_event event, const struct item *item)
{
	return event == SCHED_EVENT_OFF_CPU &&
	       item->origin.time >= OFF_CPU_TOTALS_TIME - 1000; /* rounded to µs */
}

void script_sched_add_sample(struct builder *, const struct sampled_event *, const struct item *);
