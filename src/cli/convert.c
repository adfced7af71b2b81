#include "cli/convert.h"

#include "cli/diagnosis.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "cli/trace_passes.h"
#include "input/input.h"
#include "sample/samples.h"

struct conversion {
	const struct options *options;
	struct output_settings settings;
	struct warnings warnings;
	struct error error;
	struct programs programs;
	struct catalog catalog;
	struct crew crew;
	struct progress_bar bar;
	struct trace_passes trace;
	struct outputs outputs;
};

static bool make_events(struct conversion *job)
{
	struct timeline timeline;
	timeline_init(&timeline, outputs_sink(&job->outputs));
	bool is_fine =
		trace_survey(&job->trace, progress_bar_start(&job->bar, "Surveying"), &job->error) &&
		trace_pass(&job->trace, &timeline, &job->outputs.results.tally, &job->outputs.has_failed,
			   progress_bar_start(&job->bar, "Decoding"), &job->error);
	const struct options *options = job->options;
	struct sample_options sampling = {&options->selection, options->event, options->hides_inlined,
					  options->stitches_lbr, options->shows_stubs};
	is_fine = is_fine && samples_pass(&job->catalog, &sampling, &timeline, &job->outputs.results.tally,
					  &job->outputs.has_failed,
					  progress_bar_start(&job->bar, "Reading samples"), &job->error);
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
	outputs_drain(&job->outputs);
	progress_bar_clear(&job->bar);
	return is_fine;
}

static bool check_for_content(struct conversion *job)
{
	const struct results *results = &job->outputs.results;
	const char *name = job->catalog.recordings.at[0]->name;
	if (results->tally.instructions || results->tally.calls || results->tally.returns ||
	    results->tally.samples.count)
		return true;
	if (results->tally.gaps[GAP_MISSING_CODE])
		return fail(&job->error,
			    "%s: nothing to convert, since none of the code that ran was found; "
			    "give the programs with --symfs DIR or --binary FILE",
			    name);
	return fail(&job->error,
		    "%s: nothing to convert: it holds no trace that can be decoded; "
		    "record with perf record -e intel_pt//u",
		    name);
}

static bool write_outputs(struct conversion *job)
{
	const struct options *options = job->options;
	bool is_fine = outputs_open(&job->outputs, options->outputs.at, options->outputs.count, &job->catalog,
				    &job->settings, &job->crew, &job->error) &&
		       make_events(job);
	if (is_fine)
		diagnose(&job->outputs.results, &job->warnings, options->is_verbose);
	return is_fine && check_for_content(job) && outputs_commit(&job->outputs, &job->error);
}

static void convert_catalog(struct conversion *job)
{
	if (job->settings.weight == WEIGHT_DEFAULT)
		job->settings.weight = catalog_has_trace(&job->catalog) ? WEIGHT_TIME : WEIGHT_PERIOD;
	job->settings.start_time = UINT64_MAX;
	vector_each (recording, &job->catalog.recordings)
		if ((*recording)->source.reader)
			job->settings.start_time = MIN(job->settings.start_time, (*recording)->first_time);
	crew_init(&job->crew, job->options->jobs);
	trace_passes_init(&job->trace, &job->catalog, job->options, &job->crew);
	if (decoder_find_start(&job->trace.decoder, &job->settings.start_time, &job->error)) {
		bool is_written = write_outputs(job);
		report_warnings(&job->warnings);
		if (is_written && !job->options->is_quiet)
			report_results(&job->outputs, job->options->is_verbose);
		outputs_close(&job->outputs);
	}
	trace_passes_deinit(&job->trace);
	crew_deinit(&job->crew);
}

enum exit_status convert(const struct options *options)
{
	struct conversion job = {.options = options, .settings = options->settings};
	progress_bar_init(&job.bar, options->is_quiet);
	programs_init(&job.programs, &options->search, !options->keeps_mangled);
	catalog_init(&job.catalog, &job.programs, &job.warnings);
	if (inputs_read(&job.catalog, options->inputs.at, options->inputs.count, &job.error))
		convert_catalog(&job);
	else
		report_warnings(&job.warnings);
	if (error_is_set(&job.error))
		say("perfreel: %s", job.error.message);
	catalog_deinit(&job.catalog);
	programs_deinit(&job.programs);
	warnings_free(&job.warnings);
	return error_is_set(&job.error) ? EXIT_FAILED : EXIT_CONVERTED;
}
