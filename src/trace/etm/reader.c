#include "trace/etm/reader.h"

/* Steps start small, since many callers want only the first timestamp. */
enum { FIRST_STEP = 64, LARGEST_STEP = 2048, SEARCH_STEP = 4096, SYNC_SIZE = 12 };

/* `*skips_data` is set if anything but zeros, which are padding, lies before the sync point. */
static bool skip_to_sync(const struct trace_stream *stream, uint64_t *position, bool *skips_data,
			 struct error *error)
{
	static const uint8_t sync[SYNC_SIZE] = {[SYNC_SIZE - 1] = 0x80};
	uint8_t bytes[SEARCH_STEP + SYNC_SIZE - 1];
	for (; *position < stream->size; *position += SEARCH_STEP) {
		size_t size = (size_t)MIN(sizeof bytes, stream->size - *position);
		if (!trace_stream_read(stream, *position, bytes, size, error))
			return false;
		const uint8_t *found = memmem(bytes, size, sync, SYNC_SIZE);
		for (const uint8_t *at = bytes; !*skips_data && at < (found ? found : bytes + size); at++)
			*skips_data = *at;
		if (found) {
			*position += (uint64_t)(found - bytes);
			return true;
		}
	}
	*position = stream->size;
	return true;
}

bool etm_find_sync(const struct trace_stream *stream, uint64_t *position, struct error *error)
{
	return skip_to_sync(stream, position, &(bool){true}, error);
}

bool etm_reader_init(struct etm_reader *reader, const struct trace_stream *stream, uint64_t position,
		     struct error *error)
{
	*reader = (struct etm_reader){
		.stream = stream, .position = position, .step = FIRST_STEP, .error = error};
	if (!etm_packets_init(&reader->packets, &stream->etm))
		return false;
	etm_packets_reset(&reader->packets);
	return etm_find_sync(stream, &reader->position, error);
}

void etm_reader_deinit(struct etm_reader *reader)
{
	etm_packets_deinit(&reader->packets);
}

static bool pass_damage(struct etm_reader *reader)
{
	struct etm_packets *packets = &reader->packets;
	uint8_t first;
	if (!trace_stream_read(reader->stream, packets->damaged_at, &first, 1, reader->error))
		return false;
	bool is_damage = first;
	reader->position = packets->damaged_at + 1;
	if (!skip_to_sync(reader->stream, &reader->position, &is_damage, reader->error))
		return false;
	if (is_damage)
		speculation_end(&packets->speculation,
				(struct etm_element){.position = packets->damaged_at, .kind = ETM_DAMAGE});
	etm_packets_reset(packets);
	return true;
}

const struct etm_elements *etm_reader_next(struct etm_reader *reader)
{
	uint8_t bytes[LARGEST_STEP];
	uint64_t position = reader->position;
	size_t size = (size_t)MIN(reader->step, reader->stream->size - position);
	struct etm_elements *elements = &reader->packets.speculation.committed;
	elements->count = 0;
	reader->position += size;
	reader->step = MIN(2 * reader->step, LARGEST_STEP);
	if (!size || !trace_stream_read(reader->stream, position, bytes, size, reader->error))
		return NULL;
	return etm_packets_feed(&reader->packets, bytes, size, position) || pass_damage(reader) ? elements
												: NULL;
}
