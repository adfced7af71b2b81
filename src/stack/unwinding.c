#include "stack/unwinding.h"

/* How many calls deep libgcc looks a frame up. The function that jumps in the end calls the loop of one
 * phase, which calls uw_frame_state_for(), which calls the look-up. */
enum { CALLS_TO_LOOK_UP = 3 };

static void take_set_jump(struct frames *frames)
{
	struct frame *top = &vector_last(frames);
	top[-1].set_jumps |= set_jump_bit(top->return_address);
	top[-1].flags &= (uint16_t)~FRAME_HAS_CAUGHT;
}

/* Each phase has a loop of its own, so the look-ups of the last one are the latest run from the same place.
 */
static void take_look_up(struct unwinder_steps *steps, const struct frames *frames)
{
	uint64_t place = frames->count;
	for (size_t i = 0; i < MIN(CALLS_TO_LOOK_UP, frames->count); i++)
		place = hash_pair(place, frames->at[frames->count - 1 - i].return_address);
	if (place != steps->place)
		*steps = (struct unwinder_steps){.place = place, .depth = frames->count};
	steps->count++;
}

void unwinding_take_helper(struct tracker *tracker)
{
	struct frames *frames = &tracker->stack.frames;
	if (function_get(tracker->tracking->functions, vector_last(frames).function)->traits &
	    FUNCTION_LOOKS_UP_FRAME)
		take_look_up(&tracker->unwinder_steps, frames);
	else if (frames->count > 1)
		take_set_jump(frames);
}

/* The first frame that the unwinder looks up is that of its own caller. */
size_t unwinding_last_frame(const struct tracker *tracker)
{
	const struct unwinder_steps *steps = &tracker->unwinder_steps;
	size_t count = tracker->stack.frames.count;
	return steps->depth == count + CALLS_TO_LOOK_UP && steps->count < count ? count - 1 - steps->count
										: SIZE_MAX;
}
