/* A sample's stack, while it is put together. */
#pragma once

#include "recording/code.h"
#include "sample/places.h"

/* Why the outer frames are missing. */
enum cut {
	CUT_NONE,
	CUT_BY_CHAIN_LIMIT,
	CUT_BY_STACK_SIZE,
	CUT_BY_LBR_SIZE,
	CUT_BY_MISSING_RULE,
	CUT_CAUSES,
};

struct backtrace {
	VECTOR(function_id) functions;	     /* innermost first */
	VECTOR(struct sampled_frame) frames; /* likewise, without the inlined functions of places */
	bool wants_frames;
	enum cut cut;
	unsigned missing_guest_code;	 /* see enum guest_code */
	const struct program *frameless; /* where a walk of frame pointers ended at its first step, or NULL */
};

static inline void backtrace_add(struct backtrace *backtrace, const struct place *place)
{
	/* A function that made a tail call is gone from the stack, but its caller's return address gives it
	 * away. */
	if (unlikely(place->selected_callee) && backtrace->functions.count &&
	    vector_last(&backtrace->functions) != place->selected_callee)
		vector_push(&backtrace->functions, place->selected_callee);
	size_t count = place->count;
	vector_reserve(&backtrace->functions, count + PLACE_ROOM);
	function_id *end = backtrace->functions.at + backtrace->functions.count;
	memcpy(end, place->functions, PLACE_ROOM * sizeof *end);
	if (unlikely(count > PLACE_ROOM))
		memcpy(end, place->functions, count * sizeof *end);
	backtrace->functions.count += count;
	if (unlikely(backtrace->wants_frames))
		vector_push(&backtrace->frames,
			    (struct sampled_frame){.function = place->functions[count - 1],
						   .program = place->program,
						   .address = place->program ? place->address : 0});
}

/* For a frame whose address is unknown. */
static inline void backtrace_add_function(struct backtrace *backtrace, function_id function)
{
	vector_push(&backtrace->functions, function);
	if (backtrace->wants_frames)
		vector_push(&backtrace->frames, (struct sampled_frame){.function = function});
}
