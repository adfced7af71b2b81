#include "input/perf/events.h"

/* The flags are bit fields, which a big-endian compiler lays out from the top bit of each byte. */
static uint64_t read_flags(struct cursor *attribute)
{
	uint64_t flags = 0;
	bool is_big_endian = cursor_is_big_endian(attribute);
	for (unsigned byte = 0; byte < 8; byte++) {
		uint64_t bits = cursor_u8(attribute);
		for (unsigned bit = 0; bit < 8; bit++)
			flags |= (bits >> (is_big_endian ? 7 - bit : bit) & 1) << (8 * byte + bit);
	}
	return flags;
}

void perf_events_add(struct perf_events *events, struct cursor attribute, struct cursor ids)
{
	struct perf_event event = {.type = cursor_u32(&attribute)};
	cursor_u32(&attribute); /* size */
	event.config = cursor_u64(&attribute);
	event.period = cursor_u64(&attribute);
	event.sample_type = cursor_u64(&attribute);
	event.read_format = cursor_u64(&attribute);
	event.flags = read_flags(&attribute);
	cursor_bytes(&attribute, 24); /* wakeup and breakpoint */
	event.branch_sample_type = cursor_u64(&attribute);
	event.user_registers = cursor_u64(&attribute);
	cursor_bytes(&attribute, 8); /* stack size and clock */
	event.interrupt_registers = cursor_u64(&attribute);
	cursor_u32(&attribute); /* the watermark */
	event.chain_limit = cursor_u16(&attribute);
	cursor_bytes(&attribute, 6); /* the size of a sampled trace */
	event.aux_action =
		cursor_u32(&attribute) & (AUX_ACTION_START_PAUSED | AUX_ACTION_PAUSE | AUX_ACTION_RESUME);
	if (!event.chain_limit) /* the kernel's own, which by default is this */
		event.chain_limit = PERF_MAX_STACK_DEPTH;
	events->tell_switches |= perf_event_has(&event, ATTR_CONTEXT_SWITCH);
	vector_push(&events->list, event);

	while (cursor_left(&ids) >= sizeof(uint64_t)) {
		uint64_t id = cursor_u64(&ids);
		map_put(&events->index_by_id, id, 0)->value = events->list.count;
		events->id_hash = hash_pair(events->id_hash, id);
	}
}

void perf_events_free(struct perf_events *events)
{
	vector_each (event, &events->list) {
		free(event->name);
		vector_free(&event->fields);
	}
	vector_free(&events->list);
	map_free(&events->index_by_id);
	map_free(&events->cpus_by_id);
}

struct perf_event *perf_events_by_id(const struct perf_events *events, uint64_t id)
{
	uint64_t number = map_get(&events->index_by_id, id, 0);
	return number ? &events->list.at[number - 1] : NULL;
}

struct perf_event *perf_events_of_sample(const struct perf_events *events, struct cursor body)
{
	static const uint64_t before_id =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	if (events->list.count <= 1)
		return events->list.at;
	uint64_t fields = events->list.at->sample_type;
	if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || !events->index_by_id.count)
		return events->list.at;
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		cursor_bytes(&body, sizeof(uint64_t) * (size_t)__builtin_popcountll(fields & before_id));
	uint64_t id = cursor_u64(&body);
	return id ? perf_events_by_id(events, id) : events->list.at;
}

/* If the events' trailers differ in layout, each ends in its event's id. Records that perf made up have id 0.
 */
static const struct perf_event *event_of_trailer(const struct perf_events *events, struct cursor body)
{
	const struct perf_event *first = events->list.at, *named = NULL;
	if (first->sample_type & PERF_SAMPLE_IDENTIFIER && cursor_left(&body) >= sizeof(uint64_t)) {
		body.at = body.end - sizeof(uint64_t);
		named = perf_events_by_id(events, cursor_u64(&body));
	}
	return named ? named : first;
}

struct origin perf_events_take_origin(const struct perf_events *events, struct cursor *body)
{
	static const uint64_t trailer_fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
					       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
					       PERF_SAMPLE_IDENTIFIER;
	struct origin origin = {.pid = NO_ID, .tid = NO_ID, .cpu = NO_CPU};
	if (!events->list.count || !perf_event_has(events->list.at, ATTR_SAMPLE_ID_ALL))
		return origin;
	uint64_t fields = event_of_trailer(events, *body)->sample_type & trailer_fields;
	size_t size = sizeof(uint64_t) * (size_t)__builtin_popcountll(fields);
	if (size > cursor_left(body))
		return origin;

	body->end -= size;
	struct cursor trailer = cursor_over(body->end, size, body->swapped);
	if (fields & PERF_SAMPLE_TID) {
		origin.pid = (int32_t)cursor_u32(&trailer);
		origin.tid = (int32_t)cursor_u32(&trailer);
	}
	if (fields & PERF_SAMPLE_TIME)
		origin.time = cursor_u64(&trailer);
	if (fields & PERF_SAMPLE_ID)
		cursor_u64(&trailer);
	if (fields & PERF_SAMPLE_STREAM_ID)
		cursor_u64(&trailer);
	if (fields & PERF_SAMPLE_CPU)
		origin.cpu = (int32_t)cursor_u32(&trailer);
	if (origin.time == UINT64_MAX)
		origin.time = 0;
	return origin;
}

uint64_t perf_events_id_in_trailer(const struct perf_events *events, struct cursor body)
{
	if (!events->list.count || !perf_event_has(events->list.at, ATTR_SAMPLE_ID_ALL))
		return 0;
	uint64_t fields = events->list.at->sample_type;
	uint64_t after_id =
		fields & PERF_SAMPLE_IDENTIFIER ? 0 : fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	size_t from_end = sizeof(uint64_t) * (1 + (size_t)__builtin_popcountll(after_id));
	if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || from_end > cursor_left(&body))
		return 0;
	body.at = body.end - from_end;
	return cursor_u64(&body);
}
