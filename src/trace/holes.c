#include "trace/holes.h"

bool hole_precedes(struct holes *holes, const struct chunk *chunk, const struct segment *segment)
{
	const struct thread *thread = segment->thread;
	if (!chunk->place.recording->trace.has_holes)
		return false;
	vector_extend_to(&holes->threads, thread->index + 1);
	struct thread_progress last = holes->threads.at[thread->index];
	uint64_t time = segment->interval ? MAX(segment->interval->start, segment->time) : segment->time;
	struct thread_progress now = holes->threads.at[thread->index] = (struct thread_progress){
		thread_waits_before(thread, time),
		count_while(i, thread->untraced_times.count, thread->untraced_times.at[i] <= time)};
	return now.intervals > last.intervals + 1 || now.untraced_times > last.untraced_times ||
	       (chunk->place.is_first && chunk->place.stream->follows_hole && segment == chunk->segments.at);
}

bool hole_follows(const struct chunk *chunk, const struct segment *segment)
{
	const struct chunk_place *place = &chunk->place;
	return place->end == place->stream->size && place->stream->ending == STREAM_ENDS_IN_HOLE &&
	       segment == &vector_last(&chunk->segments);
}
