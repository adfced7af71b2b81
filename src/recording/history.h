/* Applies a recording's changes, in order of time, to its threads and address spaces.
 * Only builder.c and scheduler.c use it. */
#pragma once

#include "recording/builder.h"

struct history {
	struct recording *recording;
	struct recording_set *set;
	struct map processes_by_pid;
	size_t first_thread, first_process, first_space; /* of this recording, in the recording set */
};

void history_init(struct history *, struct recording *);
void history_finish(struct history *);

/* The thread of that id now, added if it is new. */
struct thread *history_thread(struct history *, struct origin);

/* `name` is interned in the recording set. */
void history_name(struct history *, struct origin, const char *name);
void history_rename(struct history *, struct origin, const char *name);
void history_exec(struct history *, struct origin, const char *name);
void history_fork(struct history *, struct origin child, int32_t parent_pid, int32_t parent_tid);
void history_map(struct history *, struct origin, const struct mapped_file *);
