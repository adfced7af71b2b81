#include "stack/prepass.h"

struct outer_frames *prepass_outer_frames(struct prepass *prepass, const struct thread *thread,
					  uint64_t start)
{
	struct map_entry *entry = map_put(&prepass->by_start, thread->index, start);
	if (!entry->pointer)
		entry->pointer = NEW(struct outer_frames);
	return entry->pointer;
}

void prepass_free(struct prepass *prepass)
{
	map_each (entry, &prepass->by_start) {
		struct outer_frames *frames = entry->pointer;
		vector_free(frames);
		free(frames);
	}
	map_free(&prepass->by_start);
}
