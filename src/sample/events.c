#include "sample/events.h"

#include "base/text.h"

/* A hybrid CPU has the same event once for each kind of core: cpu_core/cycles/ and cpu_atom/cycles/. perf 7
 * names the PMU on other CPUs too: cpu/cycles/P. */
static const char *without_core_kind(const char *name)
{
	static const char *const prefixes[] = {"cpu/",	 "cpu_",   "armv7_",   "armv8_",
					       "armv9_", "apple_", "software/"};
	const char *slash = strchr(name, '/');
	for (size_t i = 0; slash && i < COUNT_OF(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return slash + 1;
	return name;
}

/* Whether `wanted` is the name, or all of it but terms and modifiers. cycles/u and cycles:u are the same. */
static bool is_called(const char *name, const char *wanted)
{
	while (*wanted && (*name == *wanted || (*name == '/' && *wanted == ':')))
		name++, wanted++;
	return !*wanted && strchr(":/,", *name);
}

static bool is_sporadic(const char *name)
{
	static const char *const names[] = {"context-switches", "cs",	  "cpu-migrations", "migrations",
					    "page-faults",	"faults", "minor-faults",   "major-faults"};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (is_called(without_core_kind(name), names[i]))
			return true;
	return false;
}

const struct sampled_event *events_choose(const struct recording_set *set, const char *wanted)
{
	const struct sampled_event *best = NULL;
	unsigned best_rank = 0;
	vector_each (event, &set->sampled_events) {
		unsigned rank;
		if (!wanted)
			rank = !event->sample_count ? 0 : event->is_tracepoint ? 1 : 2;
		else if (strcmp(event->name, wanted) == 0)
			rank = 3;
		else if (is_called(event->name, wanted) || is_called(without_core_kind(event->name), wanted))
			rank = event->sample_count ? 2 : 1;
		else
			rank = 0;
		if (rank > best_rank) {
			best = event;
			best_rank = rank;
		}
	}
	return best;
}

bool event_measures_cpu(const struct sampled_event *event)
{
	return event->sample_count && !event->is_tracepoint && !event->sched_event &&
	       !is_sporadic(event->name);
}

const struct sampled_event *events_choose_for_cpu(const struct recording_set *set)
{
	vector_each (event, &set->sampled_events)
		if (event_measures_cpu(event))
			return event;
	return NULL;
}

static const struct sampled_event *choose_main(const struct recording_set *set, const char *wanted,
					       enum event_preference preference)
{
	const struct sampled_event *first = events_choose(set, wanted), *running = events_choose_for_cpu(set);
	if (wanted || preference == PREFER_FIRST)
		return first;
	return preference == ONLY_RUNNING || (running && first->sched_event) ? running : first;
}

static void refuse(const struct recording_set *set, const char *wanted, struct error *error)
{
	AUTO_BUFFER struct buffer names = {0};
	vector_each (event, &set->sampled_events)
		buffer_printf(&names, "%s%s", names.count ? ", " : "", event->name);
	error_set(error, "%s: there is no event %s; %s%s", set->recordings.at[0]->name, wanted,
		  names.count ? "give --event one of: " : "it holds no samples, so leave --event out",
		  buffer_text(&names));
}

static size_t count_sampled(const struct recording_set *set)
{
	size_t count = 0;
	vector_each (event, &set->sampled_events)
		count += event->sample_count > 0;
	return count;
}

bool events_are_all_main(const struct recording_set *set, const char *wanted)
{
	const struct sampled_event *chosen = events_choose(set, wanted);
	return !wanted && chosen && chosen->is_tracepoint && count_sampled(set) > 1;
}

struct event_role *events_assign_roles(const struct recording_set *set, const char *wanted,
				       enum event_preference preference, struct error *error)
{
	const struct sampled_event *chosen = choose_main(set, wanted, preference);
	if (wanted && !chosen) {
		refuse(set, wanted, error);
		return NULL;
	}
	bool has_all_core_kinds = chosen && !(wanted && strcmp(wanted, chosen->name) == 0);
	bool are_all_main = chosen && events_are_all_main(set, wanted);
	bool is_main_at_switch = chosen && !are_all_main && chosen->sched_event >= SCHED_EVENT_SWITCH;
	struct event_role *roles = allocate_zeroed(set->sampled_events.count + 1, sizeof *roles);
	vector_each (event, &set->sampled_events) {
		bool is_main = event == chosen ||
			       (has_all_core_kinds &&
				strcmp(without_core_kind(event->name), without_core_kind(chosen->name)) == 0);
		roles[event - set->sampled_events.at] = (struct event_role){
			.name = function_named(&set->programs->functions, NULL, event->name,
					       strlen(event->name)),
			.is_main = is_main || are_all_main,
			.is_a_frame = are_all_main,
			.is_sporadic = is_sporadic(event->name),
			.is_at_switch =
				event->sched_event >= SCHED_EVENT_SWITCH && (is_main || !is_main_at_switch),
			.is_counted = is_main || !wanted,
			.is_tracepoint = event->is_tracepoint,
			.counts_time = event->counts_time,
		};
	}
	return roles;
}
