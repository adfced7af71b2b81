/* Keeps the calls of some functions, whole, and their callers for context. A caller has its true start and
 * end, but none of its own weight. A call inside one that matches is part of it, not a match of its own. */
#pragma once

#include "base/heap.h"
#include "recording/recording.h"
#include "stack/timeline.h"

struct focus_request {
	VECTOR(const char *) globs;
	unsigned slowest; /* how many calls to keep; 0 for all */
};

struct focus_thread;

struct focus {
	const struct focus_request *request;
	struct functions *functions;
	VECTOR(uint8_t) verdicts; /* by function */
	VECTOR(struct focus_thread) threads;
	uint64_t match_count; /* in this pass, which is what numbers the calls */

	bool is_surveying;
	struct heap slowest;
	struct map chosen; /* by number */
	struct timeline out;
};

void focus_init(struct focus *, const struct focus_request *, struct functions *);
void focus_deinit(struct focus *);

/* A pass lies between these two. With `slowest`, the first must be a survey, which lets nothing through. */
struct batch_sink focus_begin(struct focus *, bool is_survey, struct batch_sink next);
void focus_end(struct focus *);

/* Whether any event has named the function. */
bool focus_has_met(const struct focus *, function_id);
