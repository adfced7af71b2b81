/* Calls whose slice has ended although control has not returned to their caller: they made a tail call, or
 * their fiber was suspended. Each is held here until the slice that took its place returns, and then its
 * duration is added up. */
#pragma once

#include "analysis/durations.h"
#include "timeline/event.h"

/* An interpreter can run a whole program as one chain of tail calls. Past this length a chain is taken for
 * such a loop, in which a call ends with its jump. */
enum { LONGEST_TAIL_CHAIN = 256 };

struct unfinished_call {
	struct durations *durations;
	uint64_t start;
	size_t depth; /* of the slice whose return ends it */
};

/* Those of one stack, outermost first. All zeros is empty. */
struct unfinished_calls {
	struct unfinished_call *at;
	size_t count, capacity;
};

struct suspended_calls;

/* All zeros is empty. */
struct suspended_fibers {
	struct suspended_calls *at; /* by number */
	size_t count, capacity;
};

/* A slice at this depth or further out ends a call when it returns; -1 if there are none. */
static inline ptrdiff_t unfinished_calls_depth(const struct unfinished_calls *calls)
{
	return calls->count ? (ptrdiff_t)vector_last(calls).depth : -1;
}

static inline void unfinished_call_end(const struct unfinished_call *call, uint64_t time)
{
	/* A fiber can wake on another CPU, whose clock is read a little behind. */
	durations_add(call->durations, time - MIN(time, call->start));
}

/* Holds a call that jumped to another function at `time`. */
static inline void unfinished_calls_add(struct unfinished_calls *calls, struct unfinished_call call,
					uint64_t time)
{
	if (calls->count >= LONGEST_TAIL_CHAIN &&
	    calls->at[calls->count - LONGEST_TAIL_CHAIN].depth == call.depth)
		unfinished_call_end(&call, time);
	else
		vector_push(calls, call);
}

/* Ends those from `depth` on. */
static inline void unfinished_calls_end(struct unfinished_calls *calls, size_t depth, uint64_t time)
{
	while (calls->count && vector_last(calls).depth >= depth)
		unfinished_call_end(&calls->at[--calls->count], time);
}

/* Moves the calls from `depth` on to the fiber, and returns them, so that the caller can add those whose
 * slices are still open. Their depths count from the fiber's outermost slice. */
struct unfinished_calls *unfinished_calls_suspend(struct unfinished_calls *, size_t depth,
						  struct suspended_fibers *, const struct event *);

/* Gives the fiber's calls to the stack that it wakes on, which is empty. */
void unfinished_calls_resume(struct unfinished_calls *, struct suspended_fibers *, const struct event *);

/* Ends the calls of fibers that never woke, at the time that they were suspended, and frees all. */
void suspended_fibers_finish(struct suspended_fibers *);
