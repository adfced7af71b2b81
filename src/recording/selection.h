/* The part of the recordings that the user asked for. */
#pragma once

#include "recording/thread.h"

/* An empty list selects all. */
struct selection {
	uint64_t from, to; /* both included; 0 and UINT64_MAX select all */
	VECTOR(int32_t) pids, tids, cpus;
	VECTOR(const char *) comms;
};

static inline bool selection_has_time(const struct selection *selection, uint64_t time)
{
	return time >= selection->from && time <= selection->to;
}

bool selection_has_thread(const struct selection *, const struct thread *);
bool selection_has_cpu(const struct selection *, int32_t cpu);
void selection_free(struct selection *);
