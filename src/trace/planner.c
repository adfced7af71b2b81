#include "trace/planner.h"

#include "trace/pt/clock.h"
#include "trace/pt/packet.h"

enum { SEARCH_STEP = 4096, PSB_GROUP_SIZE = 256 };

/* 0 if the PSB+ has no time, or a guest's. */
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

/* Moves the place's start to the first PSB from `position` on, or to the end of the stream. */
static bool seek_psb(struct chunk_place *place, uint64_t position, struct error *error)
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

static void queue(struct planner *planner, struct chunk_place *place)
{
	if (place->start < place->stream->size)
		heap_push(&planner->by_time,
			  (struct heap_item){place->time, (uint64_t)(place - planner->upcoming.at), place});
}

bool planner_init(struct planner *planner, const struct recording_set *set, uint64_t chunk_size,
		  struct error *error)
{
	*planner = (struct planner){.chunk_size = MAX(chunk_size, PSB_SIZE)};
	vector_each (recording, &set->recordings)
		vector_each (stream, &(*recording)->streams)
			vector_push(&planner->upcoming, (struct chunk_place){.recording = *recording,
									     .stream = stream,
									     .is_first = true});
	vector_each (place, &planner->upcoming) {
		if (!seek_psb(place, 0, error))
			return false;
		planner->total_size += place->stream->size - place->start;
		queue(planner, place);
	}
	return true;
}

void planner_deinit(struct planner *planner)
{
	vector_free(&planner->upcoming);
	vector_free(&planner->by_time);
}

bool planner_next(struct planner *planner, struct chunk_place *place, struct error *error)
{
	if (!planner->by_time.count)
		return false;
	struct chunk_place *upcoming = heap_pop(&planner->by_time).pointer;
	*place = *upcoming;
	upcoming->is_first = false;
	if (!seek_psb(upcoming, place->start + planner->chunk_size, error))
		return false;
	queue(planner, upcoming);
	place->end = upcoming->start;
	place->watermark = planner->by_time.count ? planner->by_time.at[0].key : UINT64_MAX;
	planner->dealt_size += place->end - place->start;
	return true;
}
