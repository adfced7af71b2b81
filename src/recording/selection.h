/* The part of the recordings that the user asked for. */
#pragma once

#include "recording/thread.h"

struct id_list {
	int32_t *at;
	size_t count, capacity;
};

/* An empty list selects all. */
struct selection {
	uint64_t from, to; /* both included; 0 and UINT64_MAX select all */
	struct id_list pids, tids, cpus;
	VECTOR(const char *) comms;
};

static inline bool selection_has_time(const struct selection *selection, uint64_t time)
{
	return time >= selection->from && time <= selection->to;
}

bool selection_is_all(const struct selection *);

/* Whether it has the thread under the name that it had at `time`. The second also tests the time itself. */
bool selection_has_thread_at(const struct selection *, const struct thread *, uint64_t time);
bool selection_has_moment(const struct selection *, const struct thread *, uint64_t time);

/* What to call the thread as a whole: the last of its names that is selected. */
const char *selection_thread_name(const struct selection *, const struct thread *);

/* The selected part of one of the thread's waits, which may be empty. It goes by the CPU that it left. */
struct interval selection_of_wait(const struct selection *, const struct thread *, const struct wait *);

bool selection_has_cpu(const struct selection *, int32_t cpu);
void selection_free(struct selection *);

/* Of `count` things that are spread evenly from `start` to `end`, how many lie in the selected time. */
uint32_t selection_share(const struct selection *, uint64_t start, uint64_t end, uint32_t count);
