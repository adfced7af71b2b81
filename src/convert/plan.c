#include "convert/plan.h"

#include "convert/content_checks.h"
#include "convert/heap_profile.h"
#include "convert/output_checks.h"
#include "convert/source_analysis.h"
#include "convert/split.h"
#include "convert/time_range.h"
#include "convert/weight.h"
#include "pgo/trace_sampler.h"

static bool plan_outputs(struct plan *plan, const struct input *only, struct error *error)
{
	vector_each (output, &plan->options->outputs) {
		vector_push(&plan->outputs, *output);
		if (only)
			vector_last(&plan->outputs).path = split_path(output->path, only, &plan->paths);
	}
	if (!plan_heap_outputs(plan, error))
		return false;
	vector_each (output, &plan->outputs)
		plan->needs |= plan->baseline && output->format->shows_comparison ? 0 : output->format->needs;
	if (plan->needs & NEEDS_OUTLIERS && !plan->options->call_filter.globs.count)
		plan->needs |= NEEDS_COSTS;
	if (plan->needs & NEEDS_RUNS_IF_SEVERAL && plan->set->recordings.count > 1)
		plan->needs |= NEEDS_RUNS;
	return true;
}

static bool check_sort(const struct plan *plan, struct error *error)
{
	enum sort_column sort = plan->settings.sort;
	return plan->settings.has_calls || sort < SORT_CALLS || sort > SORT_MAX ||
	       fail_usage(error,
			  "%s: --sort=%s: samples show no calls; sort by self, total, function or program",
			  plan->set->recordings.at[0]->name, sort_column_names[sort]);
}

static bool holds_addresses(const struct format *format)
{
	return format->needs & (NEEDS_CODE | NEEDS_PROFILE | NEEDS_TRACE_SAMPLES) ||
	       format == &memprof_format;
}

static void warn_of_unused_options(const struct plan *plan)
{
	bool is_sorted = false, has_frames = plan->baseline;
	vector_each (output, &plan->outputs) {
		const struct format *format = output->format;
		is_sorted |= format->needs & NEEDS_COSTS && !(plan->baseline && format->shows_comparison);
		has_frames |= !holds_addresses(format);
	}
	if (plan->settings.sort != SORT_SELF && !is_sorted)
		warnings_add(plan->set->warnings, "unused_option",
			     "--sort has no effect on these outputs; it orders -o functions and -o csv");
	if (plan->settings.hides_frames && !has_frames)
		warnings_add(
			plan->set->warnings, "unused_option",
			"--hide has no effect on these outputs, which hold addresses and keep them all; leave it out");
}

bool plan_make(struct plan *plan, const struct command *command, const struct recording_set *set,
	       const struct input *only, struct error *error)
{
	const struct options *options = command->options;
	*plan = (struct plan){.options = options,
			      .set = set,
			      .baseline = command->baseline.name ? &command->baseline : NULL,
			      .needs = command->baseline.name || command->is_for_baseline ? NEEDS_RUNS : 0,
			      .settings = options->settings,
			      .selection = options->selection,
			      .event = options->event};
	plan->settings.selection = &plan->selection;
	if (!plan->settings.sample_period)
		plan->settings.sample_period = trace_sampler_default_period(set);
	if (!plan_outputs(plan, only, error) || !check_kind(plan, error) ||
	    !check_output_paths(plan, &command->inputs, error) || !plan_weight(plan, error))
		return false;
	warn_of_unused_options(plan);
	return check_sort(plan, error) && plan_times(plan, error) && source_analysis_plan(plan, error);
}

void plan_free(struct plan *plan)
{
	vector_free(&plan->outputs);
	arena_free(&plan->paths);
}
