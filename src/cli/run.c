#include "cli/run.h"

#include "cli/gates.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "convert/baselines.h"
#include "convert/conversion.h"

static enum exit_status status_of(const struct error *error)
{
	return error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

static enum exit_status convert(const struct command *command, struct split *split, struct error *error)
{
	struct progress_bar bar;
	struct conversion conversion;
	bool is_converted = conversion_run(&conversion, command, split,
					   progress_bar_init(&bar, command->options->is_quiet), error);
	report_warnings(&conversion.warnings);
	report_error(error);
	if (is_converted && !command->options->is_quiet)
		report_results(&conversion.results);
	if (is_converted)
		report_gates(&conversion.results, split ? split->only->path : NULL,
			     command->options->is_quiet);
	enum exit_status status = !is_converted					? status_of(error)
				  : verdict_passes(&conversion.results.verdict) ? EXIT_CONVERTED
										: EXIT_GATE_FAILED;
	conversion_free(&conversion);
	return status;
}

/* One that fails does not stop the others. A file of a set may be empty, as long as not all are. */
static enum exit_status convert_each(const struct command *command)
{
	enum exit_status worst = EXIT_CONVERTED;
	size_t empty_count = 0;
	struct split split = {0};
	vector_each (input, &command->inputs.list) {
		struct error error = {0};
		split.only = input;
		enum exit_status status = convert(command, &split, &error);
		if (error.kind == ERROR_EMPTY && ++empty_count < command->inputs.list.count)
			continue;
		if (status != EXIT_CONVERTED && (worst == EXIT_CONVERTED || status < worst))
			worst = status;
	}
	split_free(&split);
	return worst;
}

enum exit_status run_command(const struct options *options)
{
	struct command command;
	struct error error = {0};
	enum exit_status status;
	struct progress_bar bar;
	if (command_open(&command, options, &error) &&
	    baselines_load(&command, progress_bar_init(&bar, options->is_quiet), &error)) {
		status = options->splits ? convert_each(&command) : convert(&command, NULL, &error);
	} else {
		report_warnings(&command.warnings);
		report_error(&error);
		status = status_of(&error);
	}
	command_close(&command);
	return status;
}
