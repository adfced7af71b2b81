#include "input/perf/pipe.h"

#include "input/perf/features.h"

#include <inttypes.h>

static void read_attribute(struct perf_header *header, struct cursor *body)
{
	struct cursor start = *body;
	cursor_u32(&start); /* the type */
	uint32_t size = cursor_u32(&start);
	struct cursor attribute = cursor_take(body, MAX(size, SMALLEST_ATTRIBUTE), 1);
	if (!attribute.overrun)
		perf_events_add(&header->events, attribute, *body);
}

static void rename_event(struct perf_event *event, struct cursor name)
{
	free(event->name);
	event->name = format_text("%.*s", (int)cursor_left(&name), (const char *)name.at);
}

static void read_event_update(struct perf_header *header, struct cursor *body)
{
	enum { UPDATE_OF_NAME = 2 };
	uint64_t kind = cursor_u64(body);
	struct perf_event *event = perf_events_by_id(&header->events, cursor_u64(body));
	if (event && kind == UPDATE_OF_NAME)
		rename_event(event, *body);
}

/* Old releases of perf name the tracepoints of a pipe with this record. */
static void read_event_type(struct perf_header *header, struct cursor *body)
{
	uint64_t config = cursor_u64(body);
	vector_each (event, &header->events.list)
		if (event->type == PERF_TYPE_TRACEPOINT && event->config == config && !event->name)
			rename_event(event, *body);
}

static bool read_tracing_data(const struct perf_record *record, struct error *error)
{
	struct buffer *data = &record->header->tracing_data;
	size_t size = (size_t)MIN(record->payload_size, LARGEST_SECTION);
	data->count = 0;
	if (file_read(record->file, record->payload_offset, buffer_room(data, size), size, error))
		data->count = size;
	return data->count == record->payload_size;
}

static bool read_feature(struct perf_header *header, struct cursor *body)
{
	uint64_t feature = cursor_u64(body);
	return !perf_feature_is_wanted(feature) || perf_feature_read(header, feature, *body);
}

bool perf_pipe_read_record(const struct perf_record *record, struct error *error)
{
	struct perf_header *header = record->header;
	struct cursor body = record->body;
	switch (record->type) {
	case RECORD_HEADER_ATTR: read_attribute(header, &body); break;
	case RECORD_HEADER_EVENT_TYPE: read_event_type(header, &body); break;
	case RECORD_EVENT_UPDATE: read_event_update(header, &body); break;
	case RECORD_HEADER_BUILD_ID: perf_build_id_read(header, record->misc, &body); break;
	case RECORD_HEADER_TRACING_DATA: return read_tracing_data(record, error);
	case RECORD_STAT_CONFIG: header->is_from_perf_stat = true; break;
	case RECORD_HEADER_FEATURE: return read_feature(header, &body);
	default: return false;
	}
	return !body.overrun;
}

bool perf_pipe_read_header(struct perf_header *header, struct error *error)
{
	struct perf_part part = perf_part_of(header);
	struct perf_records records;
	struct perf_record record;
	perf_records_init(&records, &part, 1, NULL);
	while (perf_records_next_raw(&records, &record, error) && !records.damage_count &&
	       perf_pipe_read_record(&record, error))
		header->data_start = records.next;
	perf_records_deinit(&records);
	if (header->data_start < header->data_end || header->events.list.count)
		return !error_is_set(error);
	return fail(error, "%s: ends at offset %" PRIu64 ", before any event; see what perf record printed",
		    header->file->name, header->data_end);
}
