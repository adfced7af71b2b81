#include "trace/merge.h"

/* Without timing packets each chunk counts from zero, so a thread's segments are laid end to end. */
static void continue_thread_time(struct merge *merge, const struct segment *segment,
				 struct transfer *transfers)
{
	struct map_entry *elapsed = map_put(&merge->elapsed_by_thread, segment->thread->index, 0);
	uint64_t shift = MAX(elapsed->value, 1) - transfers[0].time;
	for (size_t i = 0; i < segment->count; i++)
		transfers[i].time += shift;
	elapsed->value = transfers[segment->count - 1].time;
}

static void queue_next_segment(struct merge *merge, struct chunk *chunk, uint64_t number)
{
	if (chunk->merged_segments < chunk->segments.count) {
		uint64_t time = chunk->segments.at[chunk->merged_segments].time;
		heap_push(&merge->waiting, (struct heap_item){time, number, chunk});
	} else if (chunk->packed.at) {
		chunk_free(chunk);
	} else {
		vector_push(&merge->spare, chunk);
	}
}

static struct transfer *transfers_of(struct merge *merge, const struct chunk *chunk,
				     const struct segment *segment)
{
	if (!chunk->packed.at)
		return chunk->transfers.at + segment->first;
	vector_reserve(&merge->unpacked, segment->count);
	transfers_unpack(&chunk->packed, segment->first, segment->count, segment->time_before,
			 merge->unpacked.at);
	return merge->unpacked.at;
}

static void deliver(struct merge *merge, const struct segment *segment, const struct transfer *transfers,
		    size_t count)
{
	if (!merge->sink.take(merge->sink.context, segment->thread, transfers, count))
		merge->is_stopped = true;
}

static void merge_segment(struct merge *merge, struct chunk *chunk, struct segment *segment)
{
	static const struct transfer hole = {.kind = TRANSFER_HOLE};
	const struct range_sink *ranges = merge->request->ranges;
	struct transfer *transfers = transfers_of(merge, chunk, segment);
	if (!chunk->place.recording->trace.has_time) {
		continue_thread_time(merge, segment, transfers);
		segment_count_selected(chunk, segment, merge->request, merge->stats, merge->worker);
	}
	if (ranges && segment->selected_range_count)
		ranges->join(ranges->context, segment->thread,
			     chunk->ranges.at + segment->first_selected_range, segment->selected_range_count);
	if (hole_precedes(&merge->holes, chunk, segment))
		deliver(merge, segment, &hole, 1);
	struct segment_relay relay = merge->request->relay;
	if (!relay.deliver)
		deliver(merge, segment, transfers, segment->count);
	else if (!relay.deliver(relay.context, chunk, segment, transfers, merge->sink))
		merge->is_stopped = true;
	if (hole_follows(chunk, segment))
		deliver(merge, segment, &hole, 1);
}

struct chunk *merge_add(struct merge *merge, struct chunk *added)
{
	added->merged_segments = 0;
	queue_next_segment(merge, added, merge->chunk_count++);
	while (merge->waiting.count && merge->waiting.at[0].key <= added->place.watermark &&
	       !merge->is_stopped) {
		struct heap_item next = heap_pop(&merge->waiting);
		struct chunk *chunk = next.pointer;
		merge_segment(merge, chunk, &chunk->segments.at[chunk->merged_segments++]);
		queue_next_segment(merge, chunk, next.tie_break);
	}
	return merge->spare.count ? merge->spare.at[--merge->spare.count] : NULL;
}

void merge_free(struct merge *merge)
{
	vector_each (item, &merge->waiting)
		chunk_free(item->pointer);
	vector_each (chunk, &merge->spare)
		chunk_free(*chunk);
	vector_free(&merge->waiting);
	vector_free(&merge->spare);
	vector_free(&merge->unpacked);
	map_free(&merge->elapsed_by_thread);
	vector_free(&merge->holes.threads);
}
