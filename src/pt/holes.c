#include "pt/holes.h"

bool hole_precedes(struct holes *holes, const struct chunk *chunk, const struct stretch *stretch)
{
	const struct thread *thread = stretch->thread;
	if (!chunk->place.recording->trace.has_holes)
		return false;
	vector_extend_to(&holes->turns_by_thread, thread->index + 1);
	size_t *last_turn = &holes->turns_by_thread.at[thread->index];
	uint64_t time = stretch->turn ? MAX(stretch->turn->start, stretch->time) : stretch->time;
	size_t turn = count_while(i, thread->off_cpu.count, thread->off_cpu.at[i].end <= time);
	bool missed_a_turn = turn > *last_turn + 1;
	*last_turn = turn;
	return missed_a_turn ||
	       (chunk->place.is_first && chunk->place.stream->follows_hole && stretch == chunk->stretches.at);
}

bool hole_follows(const struct chunk *chunk, const struct stretch *stretch)
{
	const struct chunk_place *place = &chunk->place;
	return place->end == place->stream->size && place->stream->ending == STREAM_ENDS_IN_HOLE &&
	       stretch == &vector_last(&chunk->stretches);
}
