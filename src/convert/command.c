#include "convert/command.h"

#include "convert/split.h"

static bool read_baseline(struct command *command, struct error *error)
{
	const char *path = command->options->gates.baseline;
	if (!baseline_read(&command->baseline, path, &command->warnings, error))
		return false;
	enum weight given = command->options->settings.weight, needed = command->baseline.weight;
	return given == WEIGHT_DEFAULT || given == needed ||
	       fail_usage(error,
			  "--weight %s: the baseline %s is in %s; drop --weight, or make a new baseline",
			  weight_names[given], path, weight_names[needed]);
}

bool command_open(struct command *command, const struct options *options, struct error *error)
{
	*command = (struct command){.options = options};
	return (!options->gates.baseline || read_baseline(command, error)) &&
	       inputs_open(&command->inputs, options->inputs.at, options->inputs.count, &command->warnings,
			   error) &&
	       split_check(options, &command->inputs, error);
}

void command_close(struct command *command)
{
	inputs_close(&command->inputs);
	baseline_free(&command->baseline);
	warnings_free(&command->warnings);
}
