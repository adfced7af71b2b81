/* The user's choices that shape the outputs. */
#pragma once

#include <stdint.h>

enum weight {
	WEIGHT_DEFAULT,
	WEIGHT_TIME,
	WEIGHT_INSTRUCTIONS,
	WEIGHT_CALLS,
	WEIGHT_PERIOD,
	WEIGHT_SAMPLES,
	WEIGHTS
};
enum grouping { GROUP_BY_COMM, GROUP_BY_PID, GROUP_BY_TID, GROUP_BY_NONE, GROUPINGS };

struct output_settings {
	enum weight weight;
	enum grouping grouping;
	unsigned max_depth;
	uint64_t start_time; /* no event is earlier */
};

/* As the command line spells them. */
extern const char *const weight_names[WEIGHTS];
extern const char *const grouping_names[GROUPINGS];
