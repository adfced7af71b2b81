#include "stack/survey.h"

struct outer_frames *survey_outer_frames(struct survey *survey, const struct thread *thread,
					 uint64_t beginning)
{
	struct map_entry *entry = map_put(&survey->by_beginning, thread->index, beginning);
	if (!entry->pointer)
		entry->pointer = NEW(struct outer_frames);
	return entry->pointer;
}

void survey_free(struct survey *survey)
{
	map_each (entry, &survey->by_beginning) {
		struct outer_frames *frames = entry->pointer;
		vector_free(frames);
		free(frames);
	}
	map_free(&survey->by_beginning);
}
