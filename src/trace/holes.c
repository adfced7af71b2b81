#include "trace/holes.h"

bool hole_precedes(struct holes *holes, const struct chunk *chunk, const struct segment *segment)
{
	const struct thread *thread = segment->thread;
	if (!chunk->place.recording->trace.has_holes)
		return false;
	vector_extend_to(&holes->intervals_by_thread, thread->index + 1);
	size_t *last_interval = &holes->intervals_by_thread.at[thread->index];
	uint64_t time = segment->interval ? MAX(segment->interval->start, segment->time) : segment->time;
	size_t interval = count_while(i, thread->off_cpu.count, thread->off_cpu.at[i].end <= time);
	bool missed_an_interval = interval > *last_interval + 1;
	*last_interval = interval;
	return missed_an_interval ||
	       (chunk->place.is_first && chunk->place.stream->follows_hole && segment == chunk->segments.at);
}

bool hole_follows(const struct chunk *chunk, const struct segment *segment)
{
	const struct chunk_place *place = &chunk->place;
	return place->end == place->stream->size && place->stream->ending == STREAM_ENDS_IN_HOLE &&
	       segment == &vector_last(&chunk->segments);
}
