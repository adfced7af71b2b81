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

uint32_t perf_event_add_to_set(const struct perf_event *event, struct recording_set *set)
{
	AUTO_BUFFER struct buffer name = {0};
	if (event->name && *event->name) {
		buffer_add_text(&name, event->name);
	} else {
		add_stem(&name, event);
		add_modifiers(&name, event);
	}
	return recording_set_add_event(set, (struct sampled_event){
						    .name = buffer_text(&name),
						    .sample_count = event->sample_count,
						    .counts_time = perf_event_is_clock(event),
						    .is_tracepoint = event->type == PERF_TYPE_TRACEPOINT,
					    });
}
