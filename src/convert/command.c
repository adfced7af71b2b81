#include "convert/command.h"

#include "convert/split.h"

bool command_open(struct command *command, const struct options *options, struct error *error)
{
	*command = (struct command){.options = options};
	return inputs_open(&command->inputs, options->inputs.at, options->inputs.count, &command->warnings,
			   error) &&
	       split_check(options, &command->inputs, error);
}

void command_close(struct command *command)
{
	inputs_close(&command->inputs);
	baseline_free(&command->baseline);
	warnings_free(&command->warnings);
}
