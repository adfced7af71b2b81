#include "convert/conversion.h"

#include "convert/content_checks.h"
#include "convert/diagnosis.h"
#include "convert/output_checks.h"
#include "convert/passes.h"

static bool fill_outputs(struct passes *passes, struct outputs *outputs, struct error *error)
{
	bool is_fine = passes_run_prepasses(passes, outputs, error) && passes_convert(passes, outputs, error);
	outputs_drain(outputs);
	if (!is_fine || outputs->has_failed) /* outputs_commit() tells which write failed */
		return is_fine;
	diagnose(passes->plan, outputs->results);
	return check_for_content(passes, outputs->results, error) &&
	       profile_pass_finish(&passes->profiling, error);
}

static bool run_plan(const struct plan *plan, struct thread_pool *pool, struct progress_display display,
		     struct results *results, struct error *error)
{
	struct passes passes;
	struct outputs outputs;
	results_init(results, plan->set, &plan->settings, plan->needs);
	passes_init(&passes, plan, pool, display);
	bool is_fine = outputs_open(&outputs, plan->outputs.at, plan->outputs.count, results, pool, error) &&
		       check_for_terminals(&outputs, error) && fill_outputs(&passes, &outputs, error) &&
		       outputs_commit(&outputs, error);
	outputs_close(&outputs);
	passes_deinit(&passes);
	return is_fine;
}

bool conversion_run(struct conversion *conversion, const struct command *command, const struct input *only,
		    struct progress_display display, struct error *error)
{
	const struct options *options = command->options;
	*conversion = (struct conversion){0};
	vector_each (warning, &command->warnings.list)
		warnings_add(&conversion->warnings, warning->code, "%s", warning->message);
	thread_pool_init(&conversion->pool, options->jobs);
	programs_init(&conversion->programs, &options->search, !options->keeps_mangled);
	conversion->programs.pool = &conversion->pool;
	recording_set_init(&conversion->set, &conversion->programs, &conversion->warnings);
	conversion->set.shows_stubs = options->shows_stubs;

	return inputs_load(&conversion->set, &command->inputs, only, error) &&
	       plan_make(&conversion->plan, command, &conversion->set, only, error) &&
	       run_plan(&conversion->plan, &conversion->pool, display, &conversion->results, error);
}

void conversion_free(struct conversion *conversion)
{
	results_free(&conversion->results);
	plan_free(&conversion->plan);
	recording_set_deinit(&conversion->set);
	programs_deinit(&conversion->programs);
	thread_pool_deinit(&conversion->pool);
	warnings_free(&conversion->warnings);
}
