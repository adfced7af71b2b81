#include "convert/weight.h"

#include "sample/events.h"

static struct time_weight time_weight_of(enum weight weight)
{
	return (struct time_weight){.has_on_cpu = weight == WEIGHT_WALL || weight == WEIGHT_LATENCY,
				    .has_off_cpu = weight == WEIGHT_WALL || weight == WEIGHT_OFF_CPU,
				    .is_shared = weight == WEIGHT_LATENCY};
}

/* A trace's own time has its waits in it, recorded or not. */
static bool has_scheduling_for(enum weight weight, const struct recording *recording)
{
	const struct schedule *schedule = &recording->schedule;
	if (weight == WEIGHT_LATENCY)
		return recording->has_switches && schedule->has_waits &&
		       (recording_has_trace(recording) || events_choose_for_cpu(recording->set));
	return schedule->has_waits || schedule->has_totals ||
	       (weight == WEIGHT_WALL && recording_has_trace(recording));
}

/* NULL if there is none. */
static const struct recording *recording_without_scheduling(enum weight weight,
							    const struct recording_set *set)
{
	vector_each (recording, &set->recordings)
		if (!has_scheduling_for(weight, *recording))
			return *recording;
	return NULL;
}

static bool check_time_weight(const struct plan *plan, const struct sampled_event *event, struct error *error)
{
	enum weight weight = plan->settings.weight;
	const struct recording *lacking = recording_without_scheduling(weight, plan->set);
	if (lacking && weight == WEIGHT_LATENCY && plan->set->sampled_events.count &&
	    plan->set->sampled_events.at->has_latencies)
		return fail_usage(
			error,
			"%s: the weight latency is of time on a CPU, which it lacks; for the latency of "
			"its sampled instructions, give --weight=op-latency",
			lacking->name);
	if (lacking)
		return fail_usage(
			error, "%s: the weight %s%s needs %scontext switches, which it lacks; record with %s",
			lacking->name, weight_names[weight], plan->baseline ? ", the baseline's," : "",
			weight == WEIGHT_LATENCY ? "samples of a clock or of cycles, and " : "",
			weight == WEIGHT_LATENCY || recording_has_trace(lacking)
				? "perf record --switch-events"
				: "perf record -g -e cpu-clock -e context-switches/period=1/ --switch-events");
	if (plan->event && event && !event_measures_cpu(event))
		return fail_usage(
			error,
			"--event %s: with the weight %s, it chooses the event that measures time on a CPU; name a clock or cycles, or leave it out",
			plan->event, weight_names[weight]);
	return true;
}

static bool weight_applies(enum weight weight, const struct options *options, const struct recording_set *set,
			   const struct sampled_event *event)
{
	bool has_trace = recording_set_has_trace(set);
	if (weight >= WEIGHT_BYTES)
		return recording_set_heap_profile(set);
	switch (weight) {
	case WEIGHT_WALL:
	case WEIGHT_OFF_CPU:
	case WEIGHT_LATENCY: return !recording_without_scheduling(weight, set);
	case WEIGHT_TIME: return has_trace || (event && event->counts_time);
	case WEIGHT_INSTRUCTIONS: return recording_set_has_instructions(set) && !options->is_quick;
	case WEIGHT_OP_LATENCY: return event && event->has_latencies;
	case WEIGHT_CALLS: return has_trace && !options->is_quick;
	default: return event || !has_trace;
	}
}

static bool traces_branches(const struct recording_set *set)
{
	vector_each (recording, &set->recordings)
		if ((*recording)->source.read_transfers ||
		    ((*recording)->streams.count && (*recording)->trace.has_branches))
			return true;
	return false;
}

static enum weight usual_weight(const struct plan *plan, bool has_samples_to_add_up)
{
	if (plan->baseline)
		return plan->baseline->runs.weight;
	if (plan->options->gates.max_regression >= 0 && !plan->event &&
	    weight_applies(WEIGHT_INSTRUCTIONS, plan->options, plan->set, NULL))
		return WEIGHT_INSTRUCTIONS;
	if (!plan->event && recording_set_heap_profile(plan->set))
		return WEIGHT_BYTES;
	return traces_branches(plan->set) || (recording_set_has_trace(plan->set) && !has_samples_to_add_up)
		       ? WEIGHT_TIME
		       : WEIGHT_PERIOD;
}

static bool check_weight_applies(const struct plan *plan, const struct sampled_event *event,
				 struct error *error)
{
	const struct options *options = plan->options;
	if (time_weight_is_set(plan->time_weight))
		return check_time_weight(plan, event, error);
	if (weight_applies(plan->settings.weight, options, plan->set, event))
		return true;
	AUTO_BUFFER struct buffer list = {0};
	for (enum weight weight = WEIGHT_DEFAULT + 1; weight < WEIGHTS; weight++)
		if (weight_applies(weight, options, plan->set, event))
			buffer_printf(&list, "%s%s", list.count ? ", " : "", weight_names[weight]);
	return fail_usage(error, "%s: the weight %s%s does not apply to it%s; those that do are: %s",
			  plan->set->recordings.at[0]->name, weight_names[plan->settings.weight],
			  plan->baseline ? ", the baseline's," : "", options->is_quick ? " with --quick" : "",
			  buffer_text(&list));
}

static bool check_baseline_event(const struct plan *plan, struct error *error)
{
	const struct output_settings *settings = &plan->settings;
	struct runs now = {settings->weight, settings->event, settings->event && settings->is_event_a_clock,
			   settings->has_calls};
	return !plan->baseline ||
	       baseline_check_alike(plan->baseline, &now, "this run", plan->set->warnings, error);
}

bool plan_weight(struct plan *plan, struct error *error)
{
	const struct recording_set *set = plan->set;
	struct output_settings *settings = &plan->settings;
	bool has_trace = recording_set_has_trace(set),
	     adds_up = plan->needs & (NEEDS_CALL_TREE | NEEDS_COSTS | NEEDS_SITES | NEEDS_RUNS);
	if (settings->weight == WEIGHT_DEFAULT)
		settings->weight = usual_weight(plan, adds_up && events_choose(set, plan->event));
	if (settings->weight >= WEIGHT_BYTES && set->sampled_events.count)
		plan->event = weight_names[settings->weight];

	const struct sampled_event *event = events_choose(set, plan->event);
	if (!plan->needs && !plan->event && event && event->sched_event && events_choose_for_cpu(set))
		event = events_choose_for_cpu(
			set); /* nothing adds up, so the switches serve as the stacks of waits */
	plan->ignores_trace = has_trace && adds_up && event && settings->weight >= WEIGHT_PERIOD;
	if (plan->ignores_trace && plan->needs & (NEEDS_CODE | NEEDS_PROFILE | NEEDS_TRACE_SAMPLES))
		return fail_usage(
			error,
			"the weight %s is of samples, and a listing, a profile or perfdata is of the trace; make them in separate runs",
			weight_names[settings->weight]);

	settings->has_calls = has_trace && settings->weight < WEIGHT_PERIOD;
	plan->time_weight = time_weight_of(settings->weight);
	bool is_time_weight = time_weight_is_set(plan->time_weight);
	plan->preference = is_time_weight ? ONLY_RUNNING : plan->needs ? PREFER_FIRST : PREFER_RUNNING;
	settings->event = event && !settings->has_calls && !is_time_weight && settings->weight < WEIGHT_BYTES
				  ? event->name
				  : NULL;
	if (settings->event && events_are_all_main(set, plan->event))
		settings->event = "all tracepoints";
	settings->hides_inlined = plan->options->hides_inlined;
	settings->hides_frames = hides_anything(&plan->options->hide);
	settings->has_inlined = plan->options->shows_inlined || set->sampled_events.count;
	settings->is_event_a_clock = event && event->counts_time;
	settings->weighs_time = settings->weight == WEIGHT_TIME || is_time_weight ||
				(settings->weight == WEIGHT_PERIOD && settings->is_event_a_clock);
	return check_weight_applies(plan, event, error) && check_baseline_event(plan, error);
}
