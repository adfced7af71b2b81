#include "stack/renames.h"

#include "stack/pauses.h"
#include "timeline/rename_mark.h"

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

void take_rename(struct tracker *tracker)
{
	struct call_stack *stack = &tracker->stack;
	const struct thread_name *name = thread_naming_at(tracker->thread, tracker->next_rename);
	tracker->next_rename = thread_next_rename(tracker->thread, name->since);
	if (!stack->depth)
		return;
	pauses_show_off_cpu(tracker, name->since);
	stack->now = MAX(stack->now, name->since);
	bool is_in_user_space =
		tracker->state == TRACKER_RUNNING && count_user_frames(&stack->frames) == stack->frames.count;
	if (name->is_by_exec && !is_in_user_space)
		hide_old_program(tracker);
	timeline_mark_rename(stack->timeline, name[-1].text, name, stack->now, stack->depth);
}
