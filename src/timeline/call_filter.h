/* Keeps the calls of some functions, whole, and their callers for context. A call lasts until control returns
 * to its caller, so it goes on through tail calls and through a fiber's yields. A call inside one that
 * matches is part of it, not a match of its own. A caller has its true start and end, but none of its own
 * weight. */
#pragma once

#include "base/heap.h"
#include "symbols/patterns.h"
#include "timeline/timeline.h"

struct call_filter_request {
	struct globs globs;
	unsigned slowest; /* how many calls to keep; 0 for all */
};

struct ranked_call {
	uint64_t number, start, duration;
	const struct thread *thread;
	function_id function;
};

struct call_filter_thread;
struct suspended_match;

struct call_filter {
	const struct call_filter_request *request;
	struct patterns patterns;
	bool marks_calls;	  /* with EVENT_CALL_BEGIN and EVENT_CALL_END; no fiber may switch then */
	bool ignores_inlined;	  /* which match no pattern then */
	VECTOR(bool) ran_outside; /* by function: it was entered outside every matching call */
	VECTOR(struct call_filter_thread) threads;
	VECTOR(struct suspended_match) suspended; /* by fiber */
	uint64_t match_count; /* so far in this pass; a call has the same number in every pass */

	bool is_prepass;
	struct heap slowest;
	VECTOR(struct ranked_call) ranked; /* after the prepass: the slowest calls, longest first */
	struct map ranks;		   /* by their numbers, from 1 */
	struct timeline out;
};

void call_filter_init(struct call_filter *, const struct call_filter_request *, struct functions *);
void call_filter_deinit(struct call_filter *);

/* A pass lies between these two. With `slowest`, the first must be a prepass, which lets nothing through. */
struct batch_sink call_filter_begin(struct call_filter *, bool is_prepass, struct batch_sink next);
void call_filter_end(struct call_filter *);

/* Whether the thread is within a call that is kept, after the events that the filter has taken so far. */
bool call_filter_is_keeping(const struct call_filter *, const struct thread *);
