#include "convert/conversion.h"

#include "convert/content_checks.h"
#include "convert/diagnosis.h"
#include "convert/last_calls.h"
#include "convert/outlier_pass.h"
#include "convert/output_checks.h"
#include "convert/passes.h"
#include "convert/pebs_pass.h"
#include "convert/source_analysis.h"
#include "input/duplicates.h"
#include "recording/guests.h"
#include "symbols/find/debuginfod.h"
#include "trace/packet_decoder.h"

static void judge(const struct plan *plan, struct results *results)
{
	struct data_loss loss = data_loss_measure(plan->set, &results->stats, &results->resolution);
	results->runs.loss =
		loss.description ? names_intern_text(&results->runs.names, loss.description) : NULL;
	results->runs.loss_percent = loss.percent;
	AUTO_FREE char *selection = options_describe_selection(plan->options);
	results->runs.selection = *selection ? names_intern_text(&results->runs.names, selection) : NULL;
	results->verdict = verdict_reach(
		&(struct evidence){&plan->options->gates, plan->baseline, &results->runs, &plan->settings,
				   &loss, results->resolution.unresolved_percent, plan->set->warnings});
	free(loss.description);
}

static bool fill_outputs(struct passes *passes, struct outputs *outputs, struct error *error)
{
	bool is_fine = passes_run_prepasses(passes, outputs, error) && passes_convert(passes, outputs, error);
	outputs_drain(outputs);
	if (!is_fine || outputs->has_failed) /* outputs_commit() tells which write failed */
		return is_fine;
	if (!outlier_pass_run(passes, outputs->results, error))
		return false;
	diagnose(passes->plan, outputs->results);
	if (!check_for_content(passes, outputs->results, error) ||
	    !source_analysis_run(passes, outputs->results, error) ||
	    !sampling_pass_finish(&passes->trace_sampling, &outputs->results->stats, error) ||
	    !profile_pass_finish(&passes->profiling, error))
		return false;
	judge(passes->plan, outputs->results);
	return true;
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

static void copy_warnings(struct warnings *to, const struct warnings *from)
{
	vector_each (warning, &from->list)
		warnings_add(to, warning->code, "%s", warning->message);
}

static bool load(struct conversion *conversion, const struct options *options, const struct inputs *inputs,
		 struct split *split, const struct warnings *so_far, struct error *error)
{
	copy_warnings(&conversion->warnings, so_far);
	programs_init(&conversion->programs, &options->search, !options->keeps_mangled);
	conversion->programs.pool = &conversion->pool;
	recording_set_init(&conversion->set, &conversion->programs, &conversion->warnings);
	conversion->set.shows_stubs = options->shows_stubs;
	return inputs_load(&conversion->set, inputs, split, error) &&
	       packet_decoders_check_clocks(&conversion->set, error);
}

static void unload(struct conversion *conversion)
{
	recording_set_deinit(&conversion->set);
	programs_deinit(&conversion->programs);
	warnings_free(&conversion->warnings);
}

/* That one input was made from another shows only when both are loaded. Loading then starts again. */
static bool load_each_once(struct conversion *conversion, const struct command *command, struct error *error)
{
	struct warnings warnings = {0};
	copy_warnings(&warnings, &command->warnings);
	struct inputs inputs = inputs_without_copies(&command->inputs, &warnings);
	while (load(conversion, command->options, &inputs, NULL, &warnings, error) &&
	       inputs_drop_derived(&inputs, &conversion->set, &warnings))
		unload(conversion);
	vector_free(&inputs.list);
	warnings_free(&warnings);
	return !error_is_set(error);
}

bool conversion_run(struct conversion *conversion, const struct command *command, struct split *split,
		    struct progress_display display, struct error *error)
{
	*conversion = (struct conversion){0};
	thread_pool_init(&conversion->pool, command->options->jobs);
	bool is_loaded =
		split ? load(conversion, command->options, &command->inputs, split, &command->warnings, error)
		      : load_each_once(conversion, command, error);
	debuginfod_show_progress(conversion->programs.finders.debuginfod, display);
	if (is_loaded)
		guests_finish(&conversion->set);
	return is_loaded && pebs_pass_run(&conversion->set, command->options, display, error) &&
	       plan_make(&conversion->plan, command, &conversion->set, split ? split->only : NULL, error) &&
	       plan_last_calls(&conversion->plan, display, error) &&
	       run_plan(&conversion->plan, &conversion->pool, display, &conversion->results, error);
}

void conversion_free(struct conversion *conversion)
{
	results_free(&conversion->results);
	plan_free(&conversion->plan);
	unload(conversion);
	thread_pool_deinit(&conversion->pool);
}
