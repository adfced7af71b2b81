/* The threads and mappings that are alive at some point of a recording. It outlasts that recording, and
 * stands in for all that came before when a later part is read by itself, as with --split. */
#pragma once

#include "recording/sideband_log.h"

/* All zeros is an empty one. */
struct live_state {
	VECTOR(struct live_thread *) threads; /* in the order they appeared */
	struct map threads_by_id, switches_by_thread;
	struct map spaces_by_pid;      /* the newest struct space_change of each */
	struct map files;	       /* copies, by the address of the original */
	struct recorded_system system; /* only its anchor */
	uint64_t time;
	struct names names;
	struct arena arena;
};

/* Changes come in order of time, and switches in any. `file` is that of a mapping, with its build id. */
void live_state_add_change(struct live_state *, const struct sideband_change *,
			   const struct mapped_file *file);
void live_state_add_switch(struct live_state *, struct sched_record);
void live_state_set_anchor(struct live_state *, const struct recorded_system *);

/* Tells a new builder of all that is still alive. */
void live_state_restore(const struct live_state *, struct builder *);
void live_state_free(struct live_state *);
