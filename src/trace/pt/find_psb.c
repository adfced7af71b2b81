#include "trace/pt/find_psb.h"

#include "trace/pt/clock.h"
#include "trace/pt/packet.h"

enum { SEARCH_STEP = 4096, PSB_GROUP_SIZE = 256 };

/* The time in the packets that follow a PSB; 0 if they have none, or only a guest's. */
static uint64_t time_of_psb(const struct chunk_place *place, const uint8_t *at, const uint8_t *end)
{
	struct clock clock;
	clock_init(&clock, &place->recording->trace, place->stream->tsc_reference);
	for (struct packet packet; place->recording->trace.has_time && at < end; at += packet.size) {
		packet = packet_decode(at);
		if (packet.type == PACKET_PSBEND || packet.type == PACKET_INVALID)
			break;
		if (packet.type == PACKET_PIP && packet.payload & 1)
			return 0;
		if (packet.type == PACKET_TSC)
			clock_tsc(&clock, packet.payload);
	}
	return clock.tsc ? clock_nanoseconds(&clock) : 0;
}

bool find_psb(struct chunk_place *place, uint64_t position, struct error *error)
{
	const struct trace_stream *stream = place->stream;
	uint8_t bytes[SEARCH_STEP + PSB_GROUP_SIZE + PACKET_SLACK];
	for (; position < stream->size; position += SEARCH_STEP) {
		size_t size = (size_t)MIN(SEARCH_STEP + PSB_GROUP_SIZE, stream->size - position);
		if (!trace_stream_read(stream, position, bytes, size, error))
			return false;
		memset(bytes + size, 0, PACKET_SLACK);
		const uint8_t *psb = packet_find_psb(bytes, bytes + size, position + size == stream->size);
		if (psb && psb < bytes + SEARCH_STEP) {
			uint64_t time = time_of_psb(place, psb, bytes + size);
			place->start = position + (uint64_t)(psb - bytes);
			place->time = MAX(place->time, time);
			return true;
		}
	}
	place->start = stream->size;
	return true;
}
