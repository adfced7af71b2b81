#include "input/perf/event_name.h"

#include "base/buffer.h"

#include <inttypes.h>

static const char *const hardware_events[] = {
	"cycles",	 "instructions", "cache-references",	    "cache-misses",	      "branches",
	"branch-misses", "bus-cycles",	 "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
};
static const char *const software_events[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
static const char *const cache_results[][2] = {
	{"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

static void add_stem(struct buffer *name, const struct perf_event *event)
{
	uint32_t config = (uint32_t)event->config; /* on a hybrid CPU, the rest names the kind of core */
	uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
	if (event->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware_events))
		buffer_add_text(name, hardware_events[config]);
	else if (event->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software_events))
		buffer_add_text(name, software_events[config]);
	else if (event->type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches) &&
		 operation < COUNT_OF(cache_results) && result < 2)
		buffer_printf(name, "%s-%s", caches[cache], cache_results[operation][result]);
	else if (event->type == PERF_TYPE_TRACEPOINT)
		buffer_printf(name, "tracepoint %" PRIu64, event->config);
	else if (event->type == PERF_TYPE_RAW)
		buffer_printf(name, "raw 0x%" PRIx64, event->config);
	else
		buffer_printf(name, "type %" PRIu32 " config 0x%" PRIx64, event->type, event->config);
}

static void add_modifiers(struct buffer *name, const struct perf_event *event)
{
	bool has_user = !perf_event_has(event, ATTR_EXCLUDE_USER);
	bool has_kernel = !perf_event_has(event, ATTR_EXCLUDE_KERNEL);
	int precision = (int)(event->flags >> ATTR_PRECISION & 3);
	if (has_user != has_kernel || precision)
		buffer_printf(name, ":%s%.*s",
			      has_user == has_kernel ? ""
			      : has_user	     ? "u"
						     : "k",
			      precision, "ppp");
}

static bool are_same_event(const struct perf_event *a, const struct perf_event *b)
{
	static const uint64_t modes = 1 << ATTR_EXCLUDE_USER | 1 << ATTR_EXCLUDE_KERNEL;
	return a->type == b->type && a->config == b->config && !((a->flags ^ b->flags) & modes) &&
	       strcmp(a->name ? a->name : "", b->name ? b->name : "") == 0;
}

/* `number` is 1 for an event that the command line gives for the first time, 2 for the second time... */
static uint32_t add_to_set(const struct perf_event *event, uint64_t number, struct recording_set *set)
{
	AUTO_BUFFER struct buffer name = {0};
	if (event->name && *event->name) {
		buffer_add_text(&name, event->name);
	} else {
		add_stem(&name, event);
		add_modifiers(&name, event);
	}
	if (number > 1)
		buffer_printf(&name, "#%" PRIu64, number);
	return recording_set_add_event(set, (struct sampled_event){
						    .name = buffer_text(&name),
						    .sample_count = event->sample_count,
						    .counts_time = perf_event_is_clock(event) ||
								   event->sched_event == SCHED_EVENT_OFF_CPU,
						    .sched_event = event->sched_event,
						    .is_tracepoint = event->type == PERF_TYPE_TRACEPOINT,
					    });
}

/* Events of one name are added up, which would double the weights of one that is given twice. A repeated
 * tracepoint fires at the same moments, and is dropped; if its count differs, it has another filter and
 * stays. Any other repeated event is sampled at moments of its own, and gets a name of its own. */
void perf_events_add_to_set(struct perf_events *events, struct recording_set *set)
{
	struct map last_of_kind = {0};
	AUTO_FREE uint64_t *numbers = allocate_zeroed(events->list.count, sizeof *numbers);
	for (size_t i = 0; i < events->list.count; i++) {
		struct perf_event *event = &events->list.at[i];
		const char *name = names_intern_text(&set->names, event->name ? event->name : "");
		struct map_entry *last =
			map_put(&last_of_kind, (uintptr_t)name, hash_pair(event->type, event->config));
		const struct perf_event *earlier = last->pointer;
		bool is_repeated = earlier && are_same_event(earlier, event);
		bool is_tracepoint = event->type == PERF_TYPE_TRACEPOINT;
		if (is_repeated && is_tracepoint && event->sample_count == earlier->sample_count) {
			event->sample_count = 0;
			continue;
		}
		last->pointer = event;
		numbers[i] = is_repeated && !is_tracepoint ? numbers[earlier - events->list.at] + 1 : 1;
		if (event->sample_count || perf_event_has(event, ATTR_AUX_OUTPUT))
			event->index_in_set = add_to_set(event, numbers[i], set);
	}
	map_free(&last_of_kind);
}
