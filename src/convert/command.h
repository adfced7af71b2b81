/* The files that one command line names, opened once. With --split, several conversions share them. */
#pragma once

#include "convert/options.h"
#include "input/input.h"

struct command {
	const struct options *options;
	struct inputs inputs;
	struct baseline baseline; /* see baselines.h */
	bool is_for_baseline;	  /* its conversion writes nothing, and yields runs */
	struct warnings warnings; /* about these files; each conversion repeats them */
};

/* command_close() follows, whatever the result. */
bool command_open(struct command *, const struct options *, struct error *);
void command_close(struct command *);
