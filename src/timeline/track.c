#include "timeline/track.h"

struct track *tracks_add(struct tracks *tracks, const struct thread *host)
{
	struct track *track = NEW(struct track);
	track->thread = (struct thread){.index = (uint32_t)(tracks->set->threads.count + tracks->all.count),
					.tid = host->tid,
					.shown_tid = host->shown_tid,
					.process = host->process,
					.recording = host->recording};
	vector_push(&track->thread.names, (struct thread_name){.text = ""});
	vector_push(&tracks->all, track);
	return track;
}

void tracks_name(struct tracks *tracks, struct track *track, const char *name)
{
	track->thread.names.at[0].text = names_intern_text(&tracks->names, name);
}

void tracks_free(struct tracks *tracks)
{
	vector_each (track, &tracks->all)
		thread_free(&(*track)->thread);
	vector_free(&tracks->all);
	names_free(&tracks->names);
}
