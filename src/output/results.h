/* Everything that a conversion found out. The writers read it, and so do the gates afterwards. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/code_costs.h"
#include "analysis/compare/run_collector.h"
#include "analysis/coverage.h"
#include "analysis/function_costs.h"
#include "analysis/hot_functions.h"
#include "analysis/outliers.h"
#include "analysis/parallel_costs.h"
#include "analysis/slow_calls.h"
#include "analysis/symbol_resolution.h"
#include "analysis/verdict.h"
#include "pgo/profiles.h"
#include "recording/recording.h"
#include "timeline/duration_histogram.h"
#include "timeline/stack_table.h"
#include "timeline/track.h"

/* The parts of the results that are worked out only on demand. */
enum format_need {
	NEEDS_CALL_TREE = 1 << 0,
	NEEDS_COSTS = 1 << 1,
	NEEDS_PROFILE = 1 << 2,
	NEEDS_CONTEXT_SAMPLES = 1 << 3,
	NEEDS_CODE = 1 << 4,
	NEEDS_OUTLIERS = 1 << 5,
	NEEDS_END_TIME = 1 << 6,
	NEEDS_RUNS = 1 << 7,
	NEEDS_RUNS_IF_SEVERAL = 1 << 8,
	NEEDS_BASELINE = 1 << 9,
	NEEDS_TRACE_SAMPLES = 1 << 10,
	NEEDS_SITES = 1 << 11, /* and the next four need this too */
	NEEDS_SITE_TREE = 1 << 12,
	NEEDS_LINES = 1 << 13,
	NEEDS_HOT_FUNCTIONS = 1 << 14,
	NEEDS_COVERAGE = 1 << 15,
};

struct slice_counts {
	uint64_t written, inferred, too_deep, too_short;
};

struct outlier_results {
	bool is_ranked; /* no function was selected, so the first few of `tails` were profiled */
	struct tails tails;
	struct call_profiles profiles;
	struct tracks tracks; /* of the fibers that made those calls */
};

struct written_file {
	const struct format *format;
	const char *path;
	uint64_t size;
};

/* All zeros can be freed. Timeline writers run before it is complete, and may read only the first five
 * members. */
struct results {
	const struct recording_set *set;
	struct functions *functions;
	const struct output_settings *settings;
	unsigned needs;
	struct stack_table *stacks; /* NULL unless a format holds samples */

	struct stats stats;
	struct symbol_resolution resolution;
	struct slice_counts slices;
	struct threshold threshold; /* of the timelines */
	bool shifts_times;	    /* the timelines show the slowest calls end to end */
	uint64_t thread_count;
	VECTOR(struct written_file) files;
	struct verdict verdict;

	/* Empty unless they are needed. */
	struct call_tree tree;
	struct function_costs costs;
	struct parallel_costs *parallel_costs; /* if set, it feeds those, and results_add() does not */
	struct outlier_results outliers;
	struct code_costs code;
	struct line_costs lines;
	struct hot_functions hot_functions;
	struct coverage coverage;
	struct line_finder *line_finder; /* writers fill its caches too */
	struct run_collector run_collector;
	struct runs runs;
	struct profiles profiles;
	VECTOR(const struct profile *) chosen_profiles; /* by output_request.program */
};

void results_init(struct results *, const struct recording_set *, const struct output_settings *,
		  unsigned needs);

/* Adds a batch to the aggregates that are needed. results_finish() follows the last one. */
void results_add(struct results *, const struct batch *);
void results_finish(struct results *);
void results_free(struct results *);
