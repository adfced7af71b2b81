/* Reads the values of flags. Each take_...() puts one into the options, or says what is wrong. */
#pragma once

#include "cli/flags.h"

/* A flag as the user gave it. */
struct use {
	struct options *options;
	const char *name, *value;
	void *field;
	struct error *error;
};

bool take_switch(struct use);
bool take_text(struct use);
bool take_file(struct use);
bool take_folder(struct use);
bool take_buildid_dir(struct use);
bool take_debuginfod(struct use);
bool take_symfs(struct use);
bool take_debug_dir(struct use);
bool take_source_map(struct use);
bool take_binary(struct use);
bool take_baseline(struct use);
bool take_gate_scope(struct use);
bool take_profile_for(struct use);
bool take_function(struct use);
bool take_count(struct use);
bool take_sample_depth(struct use);
bool take_jobs(struct use);
bool take_max_depth(struct use);
bool take_percent(struct use);
bool take_duration(struct use);
bool take_time(struct use);
bool take_hide(struct use);
bool take_sort_column(struct use);
bool take_ids(struct use);
bool take_comms(struct use);
bool take_weight(struct use);
bool take_grouping(struct use);
bool take_autofdo_addresses(struct use);
bool take_output(struct use);
