#include "convert/weight.h"

#include "sample/events.h"

static bool weight_applies(enum weight weight, const struct options *options, const struct recording_set *set,
			   const struct sampled_event *event)
{
	bool has_trace = recording_set_has_trace(set);
	if (weight >= WEIGHT_BYTES)
		return recording_set_heap_profile(set);
	switch (weight) {
	case WEIGHT_TIME: return has_trace || (event && event->counts_time);
	case WEIGHT_INSTRUCTIONS: return recording_set_has_instructions(set) && !options->is_quick;
	case WEIGHT_CALLS: return has_trace && !options->is_quick;
	default: return event || !has_trace;
	}
}

static unsigned needs_of(const struct options *options)
{
	unsigned needs = options->gates.baseline ? NEEDS_COSTS : 0;
	vector_each (output, &options->outputs)
		needs |= output->format->needs;
	return needs;
}

static bool traces_branches(const struct recording_set *set)
{
	vector_each (recording, &set->recordings)
		if ((*recording)->source.read_transfers ||
		    ((*recording)->streams.count && (*recording)->trace.has_branches))
			return true;
	return false;
}

bool settle_weight(struct options *options, const struct recording_set *set, struct error *error)
{
	struct output_settings *settings = &options->settings;
	if (settings->weight == WEIGHT_DEFAULT && !options->event && recording_set_heap_profile(set))
		settings->weight = WEIGHT_BYTES;
	if (settings->weight >= WEIGHT_BYTES && set->sampled_events.count)
		options->event = weight_names[settings->weight];
	const struct sampled_event *event = events_choose(set, options->event);
	bool has_trace = recording_set_has_trace(set),
	     adds_up = needs_of(options) & (NEEDS_CALL_TREE | NEEDS_COSTS);
	if (settings->weight == WEIGHT_DEFAULT)
		settings->weight = traces_branches(set) || (has_trace && !(event && adds_up)) ? WEIGHT_TIME
											      : WEIGHT_PERIOD;
	options->ignores_trace = has_trace && adds_up && event && settings->weight > WEIGHT_CALLS;
	if (options->ignores_trace && needs_of(options) & (NEEDS_CODE | NEEDS_PROFILE))
		return fail(
			error,
			"the weight %s is of samples, and a listing or a profile is of the trace; make them in separate runs",
			weight_names[settings->weight]);
	settings->has_calls = has_trace && settings->weight <= WEIGHT_CALLS;
	settings->event =
		event && !settings->has_calls && settings->weight < WEIGHT_BYTES ? event->name : NULL;
	if (settings->event && events_are_all_main(set, options->event))
		settings->event = "all tracepoints";
	settings->is_event_a_clock = event && event->counts_time;
	settings->weighs_time = settings->weight == WEIGHT_TIME ||
				(settings->weight == WEIGHT_PERIOD && event && event->counts_time);
	const char *name = set->recordings.at[0]->name;
	if (weight_applies(settings->weight, options, set, event))
		return true;

	AUTO_BUFFER struct buffer list = {0};
	for (enum weight weight = WEIGHT_DEFAULT + 1; weight < WEIGHTS; weight++)
		if (weight_applies(weight, options, set, event))
			buffer_printf(&list, "%s%s", list.count ? ", " : "", weight_names[weight]);
	return fail(error, "%s: the weight %s%s does not apply to it%s; those that do are: %s", name,
		    weight_names[settings->weight], options->gates.baseline ? ", the baseline's," : "",
		    options->is_quick ? " with --quick" : "", buffer_text(&list));
}

bool check_baseline_event(const struct baseline *baseline, const struct options *options,
			  const struct recording_set *set, struct error *error)
{
	const char *path = options->gates.baseline, *event = options->settings.event;
	if (!path || !event)
		return true;
	if (!baseline->event && !options->settings.is_event_a_clock)
		warnings_add(
			set->warnings, "baseline_event",
			"%s names no event, as when it is of a clock, but this run is of %s; choose with --event NAME, or "
			"make a new baseline",
			path, event);
	return !baseline->event || strcmp(baseline->event, event) == 0 ||
	       fail(error,
		    "the baseline %s is of %s, and this run of %s; choose with --event NAME, or make a new baseline",
		    path, baseline->event, event);
}
