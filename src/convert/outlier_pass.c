#include "convert/outlier_pass.h"

enum { USUAL_CALLS_LISTED = 5, MOST_TRIED = 3 };

static void take(void *context, struct batch *batch)
{
	call_profiles_add(context, batch);
}

static bool profile_calls(struct passes *passes, struct trace_passes *detailed, const struct globs *globs,
			  struct outlier_results *outliers, struct error *error)
{
	const struct call_filter_request request = {*globs};
	struct timeline_branch branch;
	struct stats stats = {0};
	timeline_branch_init(&branch, passes->plan, &request, &outliers->tracks);
	branch.calls.marks_calls = true;
	branch.calls.ignores_inlined = !passes->plan->options->shows_inlined;
	struct batch_sink sink =
		timeline_branch_begin(&branch, false, &stats, (struct batch_sink){take, &outliers->profiles});
	bool is_fine = passes_read_trace(passes, detailed, "Comparing calls", &stats, sink, error);
	is_fine &= timeline_branch_end(&branch, error);
	timeline_branch_deinit(&branch);
	stats_free(&stats);
	return is_fine;
}

static bool has_found_cause(const struct call_profiles *profiles)
{
	struct explanations all = outliers_explain(profiles);
	bool has_cause = all.count && all.at[0].causes.count;
	explanations_free(&all);
	return has_cause;
}

/* The function that runs longest is also the one that most interrupts strike, so it can rank first without a
 * cause of its own. Each takes a pass, since one may call another. */
static bool profile_top_ranked(struct passes *passes, struct trace_passes *detailed,
			       struct outlier_results *outliers, struct error *error)
{
	for (size_t i = 0;
	     i < MIN(outliers->tails.count, MOST_TRIED) && !has_found_cause(&outliers->profiles); i++) {
		const char *name = outliers->tails.at[i].cost->name;
		if (!call_profiles_has(&outliers->profiles, name) &&
		    !profile_calls(passes, detailed, &(struct globs){&name, 1}, outliers, error))
			return false;
	}
	return true;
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
	if (passes->plan->options->is_quick)
		return fail_usage(error, "outliers needs every call; leave out --quick");
	outliers->tracks.set = results->set;
	outliers->profiles = (struct call_profiles){
		results->functions, hides_anything(&passes->plan->options->hide) ? &passes->hidden : NULL,
		suspended_function(results->functions), request->slowest ?: USUAL_CALLS_LISTED};
	outliers->is_ranked = !request->globs.count;
	if (outliers->is_ranked)
		outliers->tails = tails_rank(&results->costs);

	struct trace_passes detailed;
	trace_passes_init_detailed(&detailed, &passes->trace);
	bool is_fine = outliers->is_ranked
			       ? profile_top_ranked(passes, &detailed, outliers, error)
			       : profile_calls(passes, &detailed, &request->globs, outliers, error);
	trace_passes_deinit(&detailed);
	return is_fine;
}
