/* A track is a row of a timeline. Most are threads. The others, for fibers and for the slowest calls, pose as
 * threads, so that filters and writers need not tell them apart. */
#pragma once

#include "recording/recording.h"

struct track {
	struct thread thread; /* its index lies past those of the recording set's threads */
	unsigned fiber;	      /* counts the fibers' tracks from 1; 0 for any other */
	uint64_t shift;	      /* an event's time plus this, modulo 2^64, is when it really happened */
};

/* Owns the tracks of a conversion, which last until its outputs are closed. Set `set`, and leave the rest
 * zero. */
struct tracks {
	const struct recording_set *set;
	VECTOR(struct track *) all;
	struct names names;
};

/* A new track in the process of `host`, whose ids it has until the caller changes them. */
struct track *tracks_add(struct tracks *, const struct thread *host);
void tracks_name(struct tracks *, struct track *, const char *name);
void tracks_free(struct tracks *);

/* NULL for a real thread. */
static inline const struct track *track_of(const struct recording_set *set, const struct thread *thread)
{
	return thread->index < set->threads.count ? NULL : (const struct track *)thread;
}
