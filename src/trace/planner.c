#include "trace/planner.h"

#include "trace/packet_decoder.h"

enum { SMALLEST_CHUNK = 16 }; /* so that the search for the next sync point starts past this one */

static bool find_sync(struct chunk_place *place, uint64_t position, struct error *error)
{
	return packet_decoder_for(place->recording)->find_sync(place, position, error);
}

static void queue(struct planner *planner, struct chunk_place *place)
{
	if (place->start < place->stream->size)
		heap_push(&planner->by_time,
			  (struct heap_item){place->time, (uint64_t)(place - planner->upcoming.at), place});
}

/* Sync points can lie far apart, so it looks further back until it has found one. */
static bool find_first_sync(struct chunk_place *place, uint64_t tail_size, struct error *error)
{
	uint64_t size = place->stream->size;
	for (; tail_size && tail_size < size; tail_size *= 2) {
		if (!find_sync(place, size - tail_size, error))
			return false;
		if (place->start < size - tail_size / 2)
			return true;
		place->time = 0;
	}
	return find_sync(place, 0, error);
}

bool planner_init(struct planner *planner, const struct recording_set *set, uint64_t chunk_size,
		  uint64_t tail_size, struct error *error)
{
	*planner = (struct planner){.chunk_size = MAX(chunk_size, SMALLEST_CHUNK)};
	vector_each (recording, &set->recordings)
		vector_each (stream, &(*recording)->streams)
			vector_push(&planner->upcoming, (struct chunk_place){.recording = *recording,
									     .stream = stream,
									     .is_first = true});
	vector_each (place, &planner->upcoming) {
		if (!find_first_sync(place, tail_size, error))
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
	if (!find_sync(upcoming, place->start + planner->chunk_size, error))
		return false;
	queue(planner, upcoming);
	place->end = upcoming->start;
	place->watermark = planner->by_time.count ? planner->by_time.at[0].key : UINT64_MAX;
	planner->dealt_size += place->end - place->start;
	return true;
}
