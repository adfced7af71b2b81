#include "stack/exec.h"

#include "stack/pauses.h"

static size_t count_user_frames(const struct frames *frames)
{
	size_t count = 0;
	while (count < frames->count && !(frames->at[count].flags & FRAME_ENTERED_KERNEL))
		count++;
	return count;
}

/* The frames stay, unseen, until the new program begins: what follows a system call still expects them. */
static void hide_old_program(struct tracker *tracker)
{
	struct call_stack *stack = &tracker->stack;
	struct frames *frames = &tracker->tracking->spare_frames;
	frames_copy(frames, &stack->frames);
	for (size_t i = count_user_frames(frames); i--;)
		frames->at[i].flags |= FRAME_IS_HIDDEN;
	if (tracker->wait)
		call_stack_leave(stack, tracker->wait, 0);
	call_stack_switch(stack, frames, frames->count, false);
	if (tracker->wait)
		call_stack_enter(stack, tracker->wait,
				 EVENT_IS_NO_CALL | (tracker->wait == FUNCTION_GAP
							     ? tracker->wait_cause << EVENT_CAUSE_SHIFT
							     : 0));
}

void exec_catch_up(struct tracker *tracker, uint64_t time)
{
	struct call_stack *stack = &tracker->stack;
	uint64_t exec = tracker->next_exec;
	tracker->next_exec = thread_next_exec(tracker->thread, time);
	bool is_in_user_space =
		tracker->state == TRACKER_RUNNING && count_user_frames(&stack->frames) == stack->frames.count;
	if (!stack->depth || is_in_user_space)
		return;
	show_absences(tracker, exec);
	stack->now = MAX(stack->now, exec);
	hide_old_program(tracker);
}
