/* What the user asked for. Nothing here depends on the recordings, and nothing changes once it is parsed:
 * what follows from the recordings is in plan.h. */
#pragma once

#include "output/outputs.h"
#include "recording/selection.h"
#include "symbols/find/search.h"
#include "symbols/hidden.h"
#include "timeline/call_filter.h"

enum time_origin { FROM_ZERO, FROM_START, FROM_END };

struct options {
	VECTOR(const char *) inputs;
	VECTOR(struct output_request) outputs;
	bool has_default_output;
	bool splits;

	struct search_paths search;
	VECTOR(const char *) profile_for;
	bool keeps_mangled, shows_stubs, shows_inlined, hides_inlined, stitches_lbr;
	bool is_quick;

	struct selection selection;
	enum time_origin from_origin, to_origin; /* what the selection's times count from */
	unsigned last_calls;			 /* 0 for all */
	struct hide_request hide;
	const char *event;
	struct call_filter_request call_filter;

	struct output_settings settings;
	uint64_t min_duration;
	unsigned max_slices; /* 0 for all */
	bool shows_counts;

	struct gates gates;
	unsigned jobs;
	bool is_quiet, wants_help, wants_version;
	struct arena texts;
};

/* The options that leave weight out or move it, as in "--function --hide=free", or "". Runs are comparable
 * only if these are equal, so it lacks the values that change from run to run, such as pids and names. To be
 * freed. */
char *options_describe_selection(const struct options *);
void options_free(struct options *);
