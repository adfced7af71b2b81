#include "cli/convert.h"

#include "cli/gates.h"
#include "cli/output_checks.h"
#include "cli/report.h"
#include "cli/split.h"
#include "convert/content_checks.h"
#include "convert/diagnosis.h"
#include "convert/heap_profile.h"
#include "convert/weight.h"

struct conversion {
	struct passes passes;
	struct options options; /* a copy, to fill in what only the recordings can tell */
	struct warnings warnings;
	struct error error;
	bool is_empty; /* and that is the error */
	const struct baseline *baseline;
	struct programs programs;
	struct recording_set set;
	struct thread_pool pool;
	struct outputs outputs;
};

static bool settle_times(struct conversion *job)
{
	struct options *options = &job->options;
	uint64_t start = UINT64_MAX;
	vector_each (recording, &job->set.recordings)
		if ((*recording)->source.reader)
			start = MIN(start, (*recording)->first_time);
	if (!decoder_find_start(&job->passes.trace.decoder, &start, &job->error))
		return false;
	options->settings.start_time = start = start == UINT64_MAX ? 0 : start;
	options->selection.from += options->is_from_relative ? start : 0;
	options->selection.to += options->is_to_relative ? start : 0;
	return true;
}

static bool fill_outputs(struct conversion *job)
{
	struct outputs *outputs = &job->outputs;
	bool is_fine = passes_run_prepasses(&job->passes, outputs, &job->error) &&
		       passes_convert(&job->passes, outputs, &job->error);
	outputs_drain(outputs);
	if (!is_fine)
		return false;
	if (!outputs->has_failed) {
		diagnose(&job->options, outputs, &job->warnings);
		job->is_empty = !check_for_content(&job->passes, &outputs->results, &job->error);
	}
	return !job->is_empty &&
	       (outputs->has_failed ||
		profile_pass_finish(&job->passes.profiling, &outputs->results, &job->error)) &&
	       outputs_commit(outputs, &job->error);
}

static enum exit_status write_outputs(struct conversion *job)
{
	const struct options *options = &job->options;
	struct outputs *outputs = &job->outputs;
	if (!outputs_open(outputs, options->outputs.at, options->outputs.count, &job->set, &options->settings,
			  &job->pool, &job->error))
		return EXIT_FAILED;
	if (!check_for_terminals(outputs, &job->error))
		return EXIT_USAGE;
	outputs->needs |= options->gates.baseline ? NEEDS_COSTS : 0;
	return fill_outputs(job) ? EXIT_CONVERTED : EXIT_FAILED;
}

static enum exit_status conclude(const struct conversion *job, enum exit_status status)
{
	report_warnings(&job->warnings);
	report_error(&job->error, status);
	if (status != EXIT_CONVERTED)
		return status;
	if (!job->options.is_quiet)
		report_results(&job->outputs);
	return gates_pass(&job->options, &job->outputs.results, job->baseline) ? status : EXIT_GATE_FAILED;
}

static enum exit_status convert_recordings(struct conversion *job)
{
	enum exit_status status = EXIT_FAILED;
	passes_init(&job->passes, &job->set, &job->options, &job->pool);
	if (settle_times(job)) {
		status = conclude(job, write_outputs(job));
		outputs_close(&job->outputs);
	} else {
		conclude(job, status);
	}
	passes_deinit(&job->passes);
	return status;
}

/* What the conversions of one command share. */
struct command {
	struct options options;
	struct warnings warnings;
	struct error error;
	struct baseline baseline;
	struct inputs inputs;
	size_t empty_count;
};

static enum exit_status load(struct conversion *job, const struct inputs *inputs, const struct input *only,
			     struct arena *paths)
{
	if (!inputs_load(&job->set, inputs, only, &job->error) ||
	    !settle_heap_outputs(&job->options, &job->set, paths, &job->error) ||
	    !check_kind(&job->options, &job->set, &job->error))
		return EXIT_FAILED;
	if (!check_output_paths(&job->options, inputs, &job->error))
		return EXIT_USAGE;
	bool is_fine = settle_weight(&job->options, &job->set, &job->error) &&
		       check_baseline_event(job->baseline, &job->options, &job->set, &job->error);
	return is_fine ? EXIT_CONVERTED : EXIT_USAGE;
}

/* Converts `only` that input, or if it is NULL all of them together. */
static enum exit_status convert_inputs(struct command *command, const struct input *only)
{
	const struct options *options = &command->options;
	struct conversion job = {.options = *options, .baseline = &command->baseline};
	struct arena paths = {0};
	memset(&job.options.outputs, 0, sizeof job.options.outputs);
	vector_each (output, &options->outputs) {
		vector_push(&job.options.outputs, *output);
		if (only)
			vector_last(&job.options.outputs).path = split_path(output->path, only, &paths);
	}
	vector_each (warning, &command->warnings.list)
		warnings_add(&job.warnings, warning->code, "%s", warning->message);
	thread_pool_init(&job.pool, options->jobs);
	programs_init(&job.programs, &options->search, !options->keeps_mangled);
	job.programs.pool = &job.pool;
	recording_set_init(&job.set, &job.programs, &job.warnings);
	job.set.shows_stubs = options->shows_stubs;

	enum exit_status status = load(&job, &command->inputs, only, &paths);
	status = status == EXIT_CONVERTED ? convert_recordings(&job) : conclude(&job, status);
	command->empty_count += job.is_empty;
	recording_set_deinit(&job.set);
	programs_deinit(&job.programs);
	thread_pool_deinit(&job.pool);
	warnings_free(&job.warnings);
	vector_free(&job.options.outputs);
	arena_free(&paths);
	return job.is_empty && command->empty_count < (only ? command->inputs.list.count : 1) ? EXIT_CONVERTED
											      : status;
}

/* One that fails does not stop the others. A file of a set may be empty, as long as not all are. */
static enum exit_status convert_each(struct command *command)
{
	enum exit_status worst = EXIT_CONVERTED;
	vector_each (input, &command->inputs.list) {
		enum exit_status status = convert_inputs(command, input);
		if (status != EXIT_CONVERTED && (worst == EXIT_CONVERTED || status < worst))
			worst = status;
	}
	return worst;
}

static bool adopt_weight(struct command *command)
{
	enum weight *weight = &command->options.settings.weight, wanted = command->baseline.weight;
	if (*weight != WEIGHT_DEFAULT && *weight != wanted)
		return fail(&command->error,
			    "--weight %s: the baseline %s is in %s; drop --weight, or make a new baseline",
			    weight_names[*weight], command->options.gates.baseline, weight_names[wanted]);
	*weight = wanted;
	return true;
}

static enum exit_status prepare(struct command *command)
{
	const struct options *options = &command->options;
	const char *baseline = options->gates.baseline;
	struct error *error = &command->error;
	if (baseline && !baseline_read(&command->baseline, baseline, &command->warnings, error))
		return EXIT_FAILED;
	if (baseline && !adopt_weight(command))
		return EXIT_USAGE;
	if (!inputs_open(&command->inputs, options->inputs.at, options->inputs.count, &command->warnings,
			 error))
		return EXIT_FAILED;
	return split_check(options, &command->inputs, error) ? EXIT_CONVERTED : EXIT_USAGE;
}

enum exit_status convert(const struct options *options)
{
	struct command command = {.options = *options};
	enum exit_status status = prepare(&command);
	if (status == EXIT_CONVERTED) {
		status = options->splits ? convert_each(&command) : convert_inputs(&command, NULL);
	} else {
		report_warnings(&command.warnings);
		report_error(&command.error, status);
	}
	inputs_close(&command.inputs);
	baseline_free(&command.baseline);
	warnings_free(&command.warnings);
	return status;
}
