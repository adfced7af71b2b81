#include "analysis/compare/baseline.h"

const char *const gate_scope_names[GATE_SCOPES] = {"functions", "whole"};

/* NULL if it is unknown. */
static const char *source_of(const struct runs *runs)
{
	return runs->has_calls		? "a trace"
	       : runs->event		? runs->event
	       : runs->is_event_a_clock ? "a clock"
					: NULL;
}

bool baseline_check_alike(const struct baseline *baseline, const struct runs *other, const char *other_name,
			  struct warnings *warnings, struct error *error)
{
	const struct runs *runs = &baseline->runs;
	const char *expected = source_of(runs), *found = source_of(other);
	if (runs->weight != other->weight)
		return fail_usage(
			error, "the baseline %s is in %s, and %s in %s; make them with the same --weight",
			baseline->name, weight_names[runs->weight], other_name, weight_names[other->weight]);
	if (!expected && other->event && !other->is_event_a_clock)
		warnings_add(
			warnings, "baseline_event",
			"%s names no event, and %s is of %s; if they differ, choose with --event NAME, or make a new baseline",
			baseline->name, other_name, found);
	bool are_clocks =
		runs->is_event_a_clock && other->is_event_a_clock && (!runs->event || !other->event);
	return !expected || !found || are_clocks || strcmp(expected, found) == 0 ||
	       fail_usage(error, "the baseline %s is of %s, and %s of %s; %s, or make a new baseline",
			  baseline->name, expected, other_name, found,
			  runs->has_calls || other->has_calls ? "record both in the same way"
							      : "choose with --event NAME");
}

void baseline_free(struct baseline *baseline)
{
	runs_free(&baseline->runs);
	free(baseline->name);
}
