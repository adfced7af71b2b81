#include "analysis/settings.h"

#include <strings.h>

const char *const weight_names[WEIGHTS] = {
	[WEIGHT_DEFAULT] = "default",
	[WEIGHT_TIME] = "time",
	[WEIGHT_INSTRUCTIONS] = "instructions",
	[WEIGHT_CALLS] = "calls",
	[WEIGHT_WALL] = "wall",
	[WEIGHT_OFF_CPU] = "off-cpu",
	[WEIGHT_LATENCY] = "latency",
	[WEIGHT_PERIOD] = "period",
	[WEIGHT_SAMPLES] = "samples",
	[WEIGHT_OP_LATENCY] = "op-latency",
	[WEIGHT_BYTES] = "bytes",
	[WEIGHT_ALLOCATIONS] = "allocations",
	[WEIGHT_ACCESSES] = "accesses",
};

const char *const sort_column_names[SORT_COLUMNS] = {
	[SORT_SELF] = "self",	      [SORT_TOTAL] = "total",	  [SORT_CALLS] = "calls",
	[SORT_MEDIAN] = "median",     [SORT_P99] = "p99",	  [SORT_MAX] = "max",
	[SORT_FUNCTION] = "function", [SORT_PROGRAM] = "program",
};

const char *const grouping_names[GROUPINGS] = {
	[GROUP_BY_COMM] = "comm",
	[GROUP_BY_PID] = "pid",
	[GROUP_BY_TID] = "tid",
	[GROUP_BY_NONE] = "none",
};

const char *const autofdo_address_names[AUTOFDO_READINGS] = {
	[AUTOFDO_OFFSET] = "offset",
	[AUTOFDO_SEGMENT] = "segment",
};

bool weight_is_time(enum weight weight)
{
	return weight == WEIGHT_TIME || weight == WEIGHT_LATENCY || weight_has_waits(weight);
}

bool weight_has_waits(enum weight weight)
{
	return weight == WEIGHT_WALL || weight == WEIGHT_OFF_CPU;
}

enum weight weight_named(const char *name)
{
	enum weight weight = WEIGHTS - 1;
	while (weight > WEIGHT_DEFAULT && strcasecmp(name, weight_names[weight]) != 0)
		weight--;
	return weight;
}

const char *weight_unit(const struct output_settings *settings)
{
	if (settings->weighs_time)
		return "nanoseconds";
	if (settings->weight == WEIGHT_OP_LATENCY)
		return "cycles";
	return settings->weight == WEIGHT_PERIOD ? "events" : weight_names[settings->weight];
}

struct short_text show_weight(const struct output_settings *settings, uint64_t weight)
{
	return settings->weighs_time ? show_duration(weight) : show_count(weight);
}

char *describe_weight(const struct output_settings *settings, uint64_t weight)
{
	const char *event = settings->weight == WEIGHT_WALL	 ? "wall time"
			    : settings->weight == WEIGHT_OFF_CPU ? "off-CPU time"
			    : settings->weight == WEIGHT_LATENCY ? "latency"
								 : settings->event;
	return format_text("%s%s%s%s%s", show_weight(settings, weight).text, settings->weighs_time ? "" : " ",
			   settings->weighs_time ? "" : weight_unit(settings), event ? " of " : "",
			   event ? event : "");
}
