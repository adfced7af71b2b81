#include "convert/outlier_pass.h"

enum { USUAL_CALLS_LISTED = 5 };

static void take(void *context, struct batch *batch)
{
	call_profiles_add(context, batch);
}

static bool profile_calls(struct passes *passes, const struct globs *globs, struct outlier_results *outliers,
			  struct error *error)
{
	const struct call_filter_request request = {*globs};
	struct timeline_branch branch;
	struct trace_passes detailed;
	struct stats stats = {0};
	trace_passes_init_detailed(&detailed, &passes->trace);
	timeline_branch_init(&branch, passes->plan, &request, &outliers->tracks);
	branch.calls.marks_calls = true;
	branch.calls.ignores_inlined = !passes->plan->options->shows_inlined;
	struct batch_sink sink =
		timeline_branch_begin(&branch, false, &stats, (struct batch_sink){take, &outliers->profiles});
	bool is_fine = passes_read_trace(passes, &detailed, "Comparing calls", &stats, sink, error);
	is_fine &= timeline_branch_end(&branch, error);
	timeline_branch_deinit(&branch);
	trace_passes_deinit(&detailed);
	stats_free(&stats);
	return is_fine;
}

bool outlier_pass_run(struct passes *passes, struct results *results, struct error *error)
{
	const struct call_filter_request *request = &passes->plan->options->call_filter;
	struct outlier_results *outliers = &results->outliers;
	if (!(results->needs & NEEDS_OUTLIERS) || (request->globs.count && !passes->call_filter.match_count))
		return true;
	if (!results->settings->has_calls)
		return fail_usage(error,
				  "outliers compares the calls of a trace, which --weight=%s leaves out",
				  weight_names[results->settings->weight]);
	outliers->tracks.set = results->set;
	outliers->profiles =
		(struct call_profiles){results->functions, suspended_function(results->functions),
				       request->slowest ?: USUAL_CALLS_LISTED};
	if (request->globs.count)
		return profile_calls(passes, &request->globs, outliers, error);

	outliers->is_ranked = true;
	outliers->tails = tails_rank(&results->costs);
	const char *name = outliers->tails.count ? outliers->tails.at[0].cost->name : NULL;
	return !name || profile_calls(passes, &(struct globs){&name, 1}, outliers, error);
}
