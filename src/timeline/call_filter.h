/* Keeps the calls of some functions, whole, and their callers for context. A caller has its true start and
 * end, but none of its own weight. A call inside one that matches is part of it, not a match of its own. */
#pragma once

#include "base/heap.h"
#include "recording/recording.h"
#include "timeline/timeline.h"

struct call_filter_request {
	VECTOR(const char *) globs;
	unsigned slowest; /* how many calls to keep; 0 for all */
};

struct call_filter_thread;

struct call_filter {
	const struct call_filter_request *request;
	struct functions *functions;
	VECTOR(uint8_t) verdicts; /* by function */
	VECTOR(struct call_filter_thread) threads;
	uint64_t match_count; /* in this pass, which is what numbers the calls */

	bool is_prepass;
	struct heap slowest;
	struct map chosen; /* by number */
	struct timeline out;
};

void call_filter_init(struct call_filter *, const struct call_filter_request *, struct functions *);
void call_filter_deinit(struct call_filter *);

/* A pass lies between these two. With `slowest`, the first must be a prepass, which lets nothing through. */
struct batch_sink call_filter_begin(struct call_filter *, bool is_prepass, struct batch_sink next);
void call_filter_end(struct call_filter *);

/* Whether any event has named the function. */
bool call_filter_has_met(const struct call_filter *, function_id);
