#include "input/perf/pt_settings.h"

#include "base/text.h"

/* Older perf writes fewer of these. */
enum info_field {
	PMU_TYPE,
	TIME_SHIFT,
	TIME_MULTIPLIER,
	TIME_ZERO,
	HAS_TIME_ZERO,
	TSC_BIT,
	NO_RETURN_COMPRESSION_BIT,
	SWITCH_EVENT_KIND,
	IS_SNAPSHOT,
	IS_PER_CPU,
	MTC_BIT,
	MTC_SHIFT_BITS,
	CRYSTAL_NUMERATOR,
	CRYSTAL_DENOMINATOR,
	CYC_BIT,
	NOMINAL_RATIO,
	FILTER_LENGTH,
	INFO_FIELDS,
};

/* The event's config mirrors the register IA32_RTIT_CTL. */
enum {
	CONFIG_IS_EXPLICIT = 1 << 0,
	CONFIG_BRANCH = 1 << 13,
	CONFIG_MTC_SHIFT_AT = 14,
	CONFIG_EVENTS_AT = 31,
	CONFIG_NO_TNT_AT = 55
};

static void read_cpu_id(const char *text, struct intel_pt_settings *settings)
{
	static const char vendor[] = "GenuineIntel";
	if (!text || !starts_with(text, vendor))
		return;
	unsigned long numbers[3] = {0};
	text += strlen(vendor);
	for (size_t i = 0; i < COUNT_OF(numbers) && *text; i++) {
		char *end;
		numbers[i] = strtoul(text + 1, &end, *text == '-' && i ? 16 : 10);
		text = end;
	}
	settings->cpu_family = (uint16_t)numbers[0];
	settings->cpu_model = (uint8_t)numbers[1];
	settings->cpu_stepping = (uint8_t)numbers[2];
}

/* perf has turned symbols into numbers by now: "filter 0x1130/0x20@/bin/ls,tracestop ...". */
static void read_filters(const void *bytes, size_t size, struct trace_settings *settings)
{
	static const char keyword[] = "filter ";
	AUTO_FREE char *filters = format_text("%.*s", (int)size, (const char *)bytes);
	for (char *at = filters; settings->range_count < MOST_TRACED_RANGES && (at = strstr(at, keyword));) {
		uint64_t start = strtoull(at + strlen(keyword), &at, 0);
		if (*at == '/')
			settings->ranges[settings->range_count++] =
				(struct traced_range){start, strtoull(at + 1, &at, 0)};
	}
}

struct trace_settings perf_pt_settings(const uint64_t *fields, size_t count, struct tsc_conversion conversion,
				       const struct perf_header *header)
{
	static const char psb[] = "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82";
	uint64_t info[INFO_FIELDS] = {0};
	for (size_t i = 0; i < MIN(count, INFO_FIELDS); i++)
		info[i] = fields[i];
	struct perf_event event = {0};
	vector_each (candidate, &header->events.list)
		if (candidate->type == info[PMU_TYPE])
			event = *candidate;
	if (info[HAS_TIME_ZERO])
		conversion = (struct tsc_conversion){info[TIME_ZERO], (uint32_t)info[TIME_MULTIPLIER],
						     info[TIME_SHIFT] & 63};

	struct trace_settings settings = {
		.format = TRACE_INTEL_PT,
		.has_time = event.config & info[TSC_BIT] && conversion.multiplier,
		.has_branches = event.config & CONFIG_BRANCH || !(event.config & CONFIG_IS_EXPLICIT),
		.has_conditionals = !(event.config >> CONFIG_NO_TNT_AT & 1),
		.has_cycles = event.config & info[CYC_BIT],
		.traces_kernel = !perf_event_has(&event, ATTR_EXCLUDE_KERNEL),
		.traces_user = !perf_event_has(&event, ATTR_EXCLUDE_USER),
		.is_snapshot = info[IS_SNAPSHOT],
		.conversion = conversion,
		.sync_bytes = psb,
		.sync_size = sizeof psb - 1,
		.time_event = "intel_pt/tsc=1/",
		.branchless_terms = "notnt or branch=0",
		.pt = {.has_events = event.config >> CONFIG_EVENTS_AT & 1,
		       .mtc_shift = event.config >> CONFIG_MTC_SHIFT_AT & 15,
		       .tsc_per_crystal_numerator = (uint32_t)info[CRYSTAL_NUMERATOR],
		       .tsc_per_crystal_denominator = (uint32_t)info[CRYSTAL_DENOMINATOR],
		       .nominal_ratio = (uint32_t)info[NOMINAL_RATIO]},
	};
	read_cpu_id(header->cpu_id, &settings.pt);
	if (count > INFO_FIELDS)
		read_filters(fields + INFO_FIELDS,
			     MIN(info[FILTER_LENGTH], (count - INFO_FIELDS) * sizeof *fields), &settings);
	return settings;
}
