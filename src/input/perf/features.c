#include "input/perf/features.h"

#include "input/perf/simpleperf.h"

static void take_string(struct cursor *contents, char **text)
{
	struct cursor padded = cursor_take(contents, cursor_u32(contents), 1);
	free(*text);
	*text = format_text("%.*s", (int)cursor_left(&padded), (const char *)padded.at);
}

void perf_build_id_read(struct perf_header *header, uint16_t misc, struct cursor *body)
{
	int32_t pid = (int32_t)cursor_u32(body);
	const uint8_t *bytes = cursor_bytes(body, BUILD_ID_CAPACITY + 4);
	const char *path = cursor_text(body);
	if (!bytes || body->overrun)
		return;
	size_t size = misc & MISC_BUILD_ID_HAS_SIZE ? bytes[BUILD_ID_CAPACITY] : BUILD_ID_CAPACITY;
	vector_push(&header->build_ids, (struct listed_build_id){copy_text(path), build_id_from(bytes, size),
								 is_guest_mode(misc), pid});
}

static void read_build_ids(struct perf_header *header, struct cursor *contents)
{
	while (cursor_left(contents) && !contents->overrun) {
		cursor_u32(contents); /* the type */
		uint16_t misc = cursor_u16(contents);
		uint64_t size = cursor_u16(contents);
		struct cursor body = cursor_take(contents, size - RECORD_HEADER_SIZE, 1);
		perf_build_id_read(header, misc, &body);
		contents->overrun |= body.overrun;
	}
}

static void read_cpu_id(struct perf_header *header, struct cursor *contents)
{
	take_string(contents, &header->cpu_id);
}

static void read_host(struct perf_header *header, struct cursor *contents)
{
	take_string(contents, &header->host);
}

static void read_release(struct perf_header *header, struct cursor *contents)
{
	take_string(contents, &header->release);
}

static void read_architecture(struct perf_header *header, struct cursor *contents)
{
	take_string(contents, &header->architecture);
}

static void read_command(struct perf_header *header, struct cursor *contents)
{
	AUTO_FREE char *word = NULL;
	for (uint32_t count = cursor_u32(contents); count && !contents->overrun; count--) {
		take_string(contents, &word);
		perf_command_line_add(&header->command, word);
	}
}

static void read_folder_format(struct perf_header *header, struct cursor *contents UNUSED)
{
	header->is_in_folder = true;
}

static void read_tracing_data(struct perf_header *header, struct cursor *contents)
{
	header->tracing_data.count = 0;
	buffer_add(&header->tracing_data, contents->at, cursor_left(contents));
}

static void read_capabilities(struct perf_header *header, struct cursor *contents)
{
	AUTO_FREE char *name = NULL, *value = NULL;
	for (uint32_t count = cursor_u32(contents); count && !contents->overrun; count--) {
		take_string(contents, &name);
		take_string(contents, &value);
		if (strcmp(name, "branches") == 0 && !header->branch_capacity)
			header->branch_capacity = (uint16_t)strtoul(value, NULL, 10);
	}
}

static void read_capabilities_by_unit(struct perf_header *header, struct cursor *contents)
{
	AUTO_FREE char *unit = NULL;
	for (uint32_t count = cursor_u32(contents); count && !contents->overrun; count--) {
		read_capabilities(header, contents);
		take_string(contents, &unit);
	}
}

static void read_event_names(struct perf_header *header, struct cursor *contents)
{
	uint32_t count = cursor_u32(contents), attribute_size = cursor_u32(contents);
	for (uint32_t i = 0; i < count && !contents->overrun; i++) {
		char *name = NULL;
		cursor_bytes(contents, attribute_size);
		uint32_t id_count = cursor_u32(contents);
		take_string(contents, &name);
		struct cursor ids = cursor_take(contents, id_count, sizeof(uint64_t));
		struct perf_event *event = perf_events_by_id(&header->events, cursor_u64(&ids));
		if (!event && i < header->events.list.count)
			event = &header->events.list.at[i];
		if (event && !event->name)
			event->name = name;
		else
			free(name);
	}
}

/* simpleperf names its events in a list of keys and values, with a line of NAME,TYPE,CONFIG for each. */
static void read_simpleperf_names(struct perf_header *header, struct cursor *contents)
{
	simpleperf_of(header);
	const char *lines = "";
	while (cursor_left(contents) && !contents->overrun) {
		const char *key = cursor_text(contents), *value = cursor_text(contents);
		if (!contents->overrun && strcmp(key, "event_type_info") == 0)
			lines = value;
	}
	for (const char *comma; (comma = strchr(lines, ',')); lines = strchrnul(comma, '\n')) {
		char *end;
		uint64_t type = strtoull(comma + 1, &end, 10),
			 config = strtoull(end + (*end == ','), NULL, 10);
		lines += *lines == '\n';
		vector_each (event, &header->events.list)
			if (type == PERF_TYPE_TRACEPOINT && event->type == type && event->config == config &&
			    !event->name)
				event->name = format_text("%.*s", (int)(comma - lines), lines);
	}
}

static void (*const readers[])(struct perf_header *, struct cursor *) = {
	[FEATURE_TRACING_DATA] = read_tracing_data,
	[FEATURE_BUILD_ID] = read_build_ids,
	[FEATURE_HOSTNAME] = read_host,
	[FEATURE_OSRELEASE] = read_release,
	[FEATURE_ARCH] = read_architecture,
	[FEATURE_CPUID] = read_cpu_id,
	[FEATURE_CMDLINE] = read_command,
	[FEATURE_EVENT_DESC] = read_event_names,
	[FEATURE_DIR_FORMAT] = read_folder_format,
	[FEATURE_CPU_PMU_CAPS] = read_capabilities,
	[FEATURE_PMU_CAPS] = read_capabilities_by_unit,
	[FEATURE_SIMPLEPERF_FILES] = simpleperf_read_files,
	[FEATURE_SIMPLEPERF_META_INFO] = read_simpleperf_names,
	[FEATURE_SIMPLEPERF_FILES2] = simpleperf_read_files2,
};

bool perf_feature_is_wanted(uint64_t feature)
{
	return feature < COUNT_OF(readers) && readers[feature];
}

bool perf_feature_read(struct perf_header *header, uint64_t feature, struct cursor contents)
{
	readers[feature](header, &contents);
	return !contents.overrun;
}
