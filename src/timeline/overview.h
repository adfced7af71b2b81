/* What timelines show of a recording beside its slices: who woke whom, and when each process lived. */
#pragma once

#include "recording/recording.h"
#include "recording/selection.h"

struct overview {
	const struct recording_set *set;
	const struct selection *selection;
	uint64_t shortest; /* a wait or a process that is shorter is left out, as such slices are */
};

/* The thread that ended the wait, if one did and both are selected; or NULL. */
const struct thread *overview_waker(const struct overview *, const struct thread *, const struct wait *);

/* The name of the instant at one end of an arrow. `other` is the thread at its other end. To be freed. */
char *overview_arrow_label(const struct thread *other, uint64_t time, bool is_head);

/* When the thread was made, and when it ended; 0 if that is unknown. A first thread stands for its process,
 * which ends with its last thread. To be freed. */
struct interval *overview_lifetimes(const struct recording_set *);

struct process_bar {
	const struct process *process;
	const struct process *parent; /* or NULL */
	struct interval shown;
	uint32_t track; /* the bars of one track nest */
};

struct process_bars {
	struct process_bar *at;
	size_t count, capacity;
	uint32_t track_count;
};

/* In order of start. There are none unless a selected process was seen to fork another. */
struct process_bars overview_processes(const struct overview *);

/* NULL if it is unknown. */
const struct process *overview_parent(const struct process *);
