#include "input/perf_features.h"

static void take_string(struct cursor *contents, char **text)
{
	struct cursor padded = cursor_take(contents, cursor_u32(contents), 1);
	free(*text);
	*text = format_text("%.*s", (int)cursor_left(&padded), (const char *)padded.at);
}

void perf_build_id_read(struct perf_header *header, uint16_t misc, struct cursor *body)
{
	cursor_u32(body); /* the machine's pid */
	const uint8_t *bytes = cursor_bytes(body, BUILD_ID_CAPACITY + 4);
	const char *path = cursor_text(body);
	if (!bytes || body->overrun)
		return;
	size_t size = misc & MISC_BUILD_ID_HAS_SIZE ? bytes[BUILD_ID_CAPACITY] : BUILD_ID_CAPACITY;
	vector_push(&header->build_ids,
		    (struct listed_build_id){copy_text(path), build_id_from(bytes, size)});
}

static void read_build_ids(struct perf_header *header, struct cursor *contents)
{
	while (cursor_left(contents)) {
		cursor_u32(contents); /* the type */
		uint16_t misc = cursor_u16(contents);
		uint64_t size = cursor_u16(contents);
		struct cursor body = cursor_take(contents, size - RECORD_HEADER_SIZE, 1);
		perf_build_id_read(header, misc, &body);
	}
}

static void read_cpu_id(struct perf_header *header, struct cursor *contents)
{
	take_string(contents, &header->cpu_id);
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

static void (*const readers[])(struct perf_header *, struct cursor *) = {
	[FEATURE_BUILD_ID] = read_build_ids,
	[FEATURE_CPUID] = read_cpu_id,
	[FEATURE_EVENT_DESC] = read_event_names,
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
