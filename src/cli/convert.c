#include "cli/convert.h"

#include "cli/checks.h"
#include "cli/diagnosis.h"
#include "cli/gates.h"
#include "cli/report.h"
#include "input/input.h"

struct conversion {
	struct options options; /* a copy, to fill in what only the recordings can tell */
	struct warnings warnings;
	struct error error;
	struct baseline baseline;
	struct programs programs;
	struct catalog catalog;
	struct crew crew;
	struct passes passes;
	struct outputs outputs;
};

static bool settle_times(struct conversion *job)
{
	struct options *options = &job->options;
	uint64_t start = UINT64_MAX;
	vector_each (recording, &job->catalog.recordings)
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
	bool is_fine = passes_survey(&job->passes, outputs, &job->error) &&
		       passes_convert(&job->passes, outputs, &job->error);
	outputs_drain(outputs);
	if (!is_fine)
		return false;
	if (!outputs->has_failed)
		diagnose(outputs, &job->warnings);
	return (outputs->has_failed || check_for_content(&job->passes, &outputs->results, &job->error)) &&
	       outputs_commit(outputs, &job->error);
}

static enum exit_status write_outputs(struct conversion *job)
{
	const struct options *options = &job->options;
	struct outputs *outputs = &job->outputs;
	if (!outputs_open(outputs, options->outputs.at, options->outputs.count, &job->catalog,
			  &options->settings, &job->crew, &job->error))
		return EXIT_FAILED;
	if (!check_for_terminals(outputs, &job->error))
		return EXIT_USAGE;
	outputs->needs |= options->gates.baseline ? NEEDS_COSTS : 0;
	return fill_outputs(job) ? EXIT_CONVERTED : EXIT_FAILED;
}

static enum exit_status conclude(const struct conversion *job, enum exit_status status)
{
	report_warnings(&job->warnings);
	if (status == EXIT_USAGE)
		say_wrong_usage(job->error.message);
	if (status == EXIT_FAILED)
		say("perfreel: %s", job->error.message);
	if (status != EXIT_CONVERTED)
		return status;
	if (!job->options.is_quiet)
		report_results(&job->outputs);
	return gates_pass(&job->options, &job->outputs.results, &job->baseline) ? status : EXIT_GATE_FAILED;
}

static enum exit_status convert_catalog(struct conversion *job)
{
	enum exit_status status = EXIT_FAILED;
	crew_init(&job->crew, job->options.jobs);
	passes_init(&job->passes, &job->catalog, &job->options, &job->crew);
	if (settle_times(job)) {
		status = conclude(job, write_outputs(job));
		outputs_close(&job->outputs);
	} else {
		conclude(job, status);
	}
	passes_deinit(&job->passes);
	crew_deinit(&job->crew);
	return status;
}

static bool adopt_weight(struct conversion *job)
{
	enum weight *weight = &job->options.settings.weight, wanted = job->baseline.weight;
	if (*weight != WEIGHT_DEFAULT && *weight != wanted)
		return fail(&job->error,
			    "--weight %s: the baseline %s is in %s; drop --weight, or make a new baseline",
			    weight_names[*weight], job->options.gates.baseline, weight_names[wanted]);
	*weight = wanted;
	return true;
}

static enum exit_status read_inputs(struct conversion *job)
{
	struct options *options = &job->options;
	const char *baseline = options->gates.baseline;
	if (baseline && !baseline_read(&job->baseline, baseline, &job->warnings, &job->error))
		return EXIT_FAILED;
	if (baseline && !adopt_weight(job))
		return EXIT_USAGE;
	if (!inputs_read(&job->catalog, options->inputs.at, options->inputs.count, &job->error))
		return EXIT_FAILED;
	bool is_fine = check_output_paths(options, &job->catalog, &job->error) &&
		       settle_weight(options, &job->catalog, &job->error);
	return is_fine ? EXIT_CONVERTED : EXIT_USAGE;
}

enum exit_status convert(const struct options *options)
{
	struct conversion job = {.options = *options};
	programs_init(&job.programs, &options->search, !options->keeps_mangled);
	catalog_init(&job.catalog, &job.programs, &job.warnings);
	enum exit_status status = read_inputs(&job);
	status = status == EXIT_CONVERTED ? convert_catalog(&job) : conclude(&job, status);
	catalog_deinit(&job.catalog);
	programs_deinit(&job.programs);
	baseline_free(&job.baseline);
	warnings_free(&job.warnings);
	return status;
}
