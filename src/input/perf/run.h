/* The files of one run of perf record, which make one recording. */
#pragma once

#include "input/perf/deferred.h"
#include "input/perf/spe.h"
#include "input/perf/split.h"
#include "input/watermark.h"

/* The files that one thread of perf record wrote, in order. Only --threads makes more than one lane. */
struct perf_lane {
	VECTOR(struct perf_part) parts;
	struct watermark watermark;
};

struct perf_run {
	const struct recording *recording;
	VECTOR(struct perf_header *) headers; /* in order of time */
	VECTOR(struct perf_lane) lanes;
	struct perf_deferred deferred;
	uint64_t totals_time; /* what stands in for the time of the totals of --off-cpu */
	struct spe spe;
	bool is_untimed;		/* its samples go by an untimed_clock, one for each lane */
	const struct perf_header *only; /* if set, the other files give only names and mappings */
	struct perf_split *split;	/* if set, it has the state before the first file */
	bool should_be_whole;		/* the user did not pick single files of a set */
	const char *kcore_folder;	/* or NULL */
};

static inline bool perf_run_wants(const struct perf_run *run, const struct perf_header *header)
{
	return !run->only || run->only == header;
}

/* Reads all records once, and adds the recording to the recording set. Takes over the run, made by NEW(). */
bool perf_run_index(struct perf_run *, struct recording_set *, struct error *);
