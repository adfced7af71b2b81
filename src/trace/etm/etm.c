#include "trace/etm/etm.h"

#include "trace/etm/reader.h"
#include "trace/etm/steering.h"
#include "trace/etm/timestamps.h"

/* After a sync point, the address and the context come in later packets. So a chunk starts at the first P0
 * element for which both are known, and the chunk before it reads on to that same element. */
struct sync_progress {
	bool has_trace_info, has_context, has_address;
};

/* True at the element at which decoding can start. */
static bool sync_advance(struct sync_progress *sync, const struct etm_element *element)
{
	if (element->kind <= ETM_LAST_P0 && sync->has_context && sync->has_address)
		return true;
	if (element->kind <= ETM_LAST_P0 || element->kind == ETM_TRACE_ON)
		sync->has_address = false;
	else if (element->kind >= ETM_OVERFLOW)
		*sync = (struct sync_progress){0};
	sync->has_trace_info |= element->kind == ETM_TRACE_INFO;
	sync->has_context |= sync->has_trace_info && element->kind == ETM_CONTEXT;
	sync->has_address |= sync->has_trace_info && element->kind == ETM_ADDRESS;
	return false;
}

struct etm_walk {
	struct steering steering;
	uint64_t position; /* of the packet in hand */
	uint64_t chunk_end;
	bool has_begun; /* before that, the elements are the last chunk's to report */
	bool is_synced;
	struct sync_progress own, next_chunks;
};

static void take_unsynced(struct etm_walk *walk, const struct etm_element *element)
{
	walk->is_synced = sync_advance(&walk->own, element);
	walk->has_begun |= walk->is_synced;
	bool is_state =
		element->kind > ETM_LAST_P0 && element->kind <= ETM_TIMESTAMP && walk->own.has_trace_info;
	if (walk->is_synced || is_state || (walk->has_begun && element->kind >= ETM_OVERFLOW))
		steering_take(&walk->steering, element);
}

/* False where the next chunk takes over. */
static bool take_elements(struct etm_walk *walk, const struct etm_elements *elements)
{
	vector_each (element, elements) {
		walk->position = element->position;
		if (unlikely(element->position >= walk->chunk_end) &&
		    sync_advance(&walk->next_chunks, element))
			return false;
		if (unlikely(!walk->is_synced)) {
			take_unsynced(walk, element);
		} else if (element->kind == ETM_ATOMS) {
			steering_take_atoms(&walk->steering, element->value, element->count);
		} else {
			steering_take(&walk->steering, element);
			if (unlikely(element->kind >= ETM_OVERFLOW)) {
				walk->is_synced = false;
				walk->own = (struct sync_progress){0};
			}
		}
	}
	return true;
}

static void take_chunk(struct etm_walk *walk, struct etm_reader *reader)
{
	for (const struct etm_elements *elements; (elements = etm_reader_next(reader));) {
		/* A chunk that never began would only read what the next one does. */
		if (!take_elements(walk, elements) ||
		    (!walk->has_begun && walk->position >= walk->chunk_end)) {
			steering_end_chunk(&walk->steering);
			return;
		}
	}
	if (walk->has_begun)
		steering_end_stream(&walk->steering);
}

static uint64_t position_of(const void *walk)
{
	return ((const struct etm_walk *)walk)->position;
}

static void decode_chunk(struct chunk *chunk, struct block_cache *cache, struct buffer *scratch UNUSED)
{
	const struct chunk_place *place = &chunk->place;
	struct etm_walk walk = {.chunk_end = place->end, .has_begun = place->is_first};
	struct etm_reader reader;
	chunk->transfers.count = chunk->segments.count = 0;
	steering_init(&walk.steering, cache, chunk, (struct packet_source){position_of, &walk});
	if (etm_reader_init(&reader, place->stream, place->start, &chunk->error))
		take_chunk(&walk, &reader);
	else
		error_set(&chunk->error,
			  "%s: OpenCSD does not accept the settings of its trace; a newer OpenCSD may",
			  place->recording->name);
	etm_reader_deinit(&reader);
	timekeeper_finish(&walk.steering.timekeeper, &walk.steering.flow);
	if (chunk->mismatch.block)
		mismatch_describe(&chunk->mismatch, place, &cache->graph->options, NULL);
}

const struct packet_decoder etm_decoder = {
	.name = "a CoreSight",
#ifndef HAVE_OPENCSD
	.missing_library = "OpenCSD",
#endif
	.packages = "libopencsd-dev (opencsd-devel on Fedora)",
	.check_clock = etm_check_clock,
	.find_sync = etm_find_chunk_start,
	.decode = decode_chunk,
};
