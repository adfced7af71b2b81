/* The command line. */
#pragma once

#include "output/outputs.h"
#include "recording/selection.h"
#include "symbols/find/search.h"
#include "timeline/call_filter.h"

enum exit_status { EXIT_CONVERTED, EXIT_FAILED, EXIT_USAGE, EXIT_GATE_FAILED };

enum { MOST_JOBS = 1024 };

struct gates {
	bool is_strict;
	double max_unresolved, max_regression; /* percentages; negative if not given */
	const char *baseline;
};

struct options {
	VECTOR(const char *) inputs;
	VECTOR(struct output_request) outputs;
	bool has_default_output;
	struct search_paths search;
	struct output_settings settings;
	struct selection selection;
	bool is_from_relative, is_to_relative; /* the selection's times, until the start is known */
	const char *event;
	struct call_filter_request call_filter;
	uint64_t min_duration;
	unsigned max_slices; /* 0 for all */
	bool shows_counts, splits;
	struct gates gates;
	VECTOR(const char *) profile_for;
	bool ignores_trace; /* since samples are to be added up, and they need the slices to themselves */
	bool keeps_mangled, shows_stubs, shows_inlined, hides_inlined, stitches_lbr;
	bool is_quick, lists_code;
	unsigned jobs;
	bool is_quiet, wants_help, wants_version;
	struct arena texts;
};

/* Fills in the defaults too. options_free() follows, whatever the result. */
bool options_parse(struct options *, int argc, char **argv, struct error *);
void options_free(struct options *);
void options_add_help(struct buffer *);
