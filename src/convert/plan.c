#include "convert/plan.h"

#include "convert/content_checks.h"
#include "convert/heap_profile.h"
#include "convert/output_checks.h"
#include "convert/split.h"
#include "convert/weight.h"
#include "trace/decoder.h"

static bool plan_outputs(struct plan *plan, const struct input *only, struct error *error)
{
	vector_each (output, &plan->options->outputs) {
		vector_push(&plan->outputs, *output);
		if (only)
			vector_last(&plan->outputs).path = split_path(output->path, only, &plan->paths);
	}
	if (!plan_heap_outputs(plan, error))
		return false;
	plan->needs = plan->baseline ? NEEDS_COSTS : 0;
	vector_each (output, &plan->outputs)
		plan->needs |= output->format->needs;
	return true;
}

static bool plan_times(struct plan *plan, struct error *error)
{
	uint64_t start = UINT64_MAX;
	vector_each (recording, &plan->set->recordings)
		if ((*recording)->source.reader)
			start = MIN(start, (*recording)->first_time);
	if (!decoder_find_start(plan->set, &start, error))
		return false;
	plan->settings.start_time = start = start == UINT64_MAX ? 0 : start;
	plan->selection.from += plan->options->is_from_relative ? start : 0;
	plan->selection.to += plan->options->is_to_relative ? start : 0;
	return true;
}

bool plan_make(struct plan *plan, const struct command *command, const struct recording_set *set,
	       const struct input *only, struct error *error)
{
	const struct options *options = command->options;
	*plan = (struct plan){.options = options,
			      .set = set,
			      .baseline = options->gates.baseline ? &command->baseline : NULL,
			      .settings = options->settings,
			      .selection = options->selection,
			      .event = options->event};
	plan->settings.selection = &plan->selection;
	return plan_outputs(plan, only, error) && check_kind(plan, error) &&
	       check_output_paths(plan, &command->inputs, error) && plan_weight(plan, error) &&
	       plan_times(plan, error);
}

void plan_free(struct plan *plan)
{
	vector_free(&plan->outputs);
	arena_free(&plan->paths);
}
