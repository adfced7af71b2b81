/* The command line. */
#pragma once

#include "image/locate.h"
#include "output/outputs.h"
#include "recording/selection.h"

enum exit_status { EXIT_CONVERTED, EXIT_FAILED, EXIT_USAGE, EXIT_GATE_FAILED };

struct options {
	VECTOR(const char *) inputs;
	VECTOR(struct output_request) outputs;
	struct search_paths search;
	struct output_settings settings;
	struct selection selection;
	const char *event;
	bool keeps_mangled, shows_stubs, shows_inlined, hides_inlined, stitches_lbr;
	unsigned jobs;
	bool is_quiet, is_verbose, wants_help, wants_version;
	struct arena texts;
};

/* Fills in the defaults too. options_free() follows, whatever the result. */
bool options_parse(struct options *, int argc, char **argv, struct error *);
void options_free(struct options *);
void options_add_help(struct buffer *);
