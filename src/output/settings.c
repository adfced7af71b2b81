#include "output/settings.h"

const char *const weight_names[WEIGHTS] = {
	[WEIGHT_DEFAULT] = "default", [WEIGHT_TIME] = "time",	  [WEIGHT_INSTRUCTIONS] = "instructions",
	[WEIGHT_CALLS] = "calls",     [WEIGHT_PERIOD] = "period", [WEIGHT_SAMPLES] = "samples",
};

const char *const grouping_names[GROUPINGS] = {
	[GROUP_BY_COMM] = "comm",
	[GROUP_BY_PID] = "pid",
	[GROUP_BY_TID] = "tid",
	[GROUP_BY_NONE] = "none",
};
