#include "stack/starts.h"

#include "stack/kernel.h"
#include "stack/recovery.h"
#include "symbols/program.h"

static bool is_new_thread(const struct tracker *tracker)
{
	return !tracker->start_count && tracker->thread->parent;
}

static bool is_new_process(const struct tracker *tracker)
{
	return is_new_thread(tracker) && tracker->thread->parent->process != tracker->thread->process;
}

/* A child starts on the stack that its parent had in the fork, which may be long gone by then. */
void starts_copy_to_children(struct tracker *tracker, uint64_t until)
{
	const struct thread *thread = tracker->thread;
	const struct frames *frames = &tracker->stack.frames;
	for (; tracker->forks_copied < thread->forks.count; tracker->forks_copied++) {
		const struct thread *child = thread->forks.at[tracker->forks_copied];
		if (child->born > until)
			return;
		struct tracker *child_tracker = tracker_of(tracker->tracking, child);
		if (child_tracker->start_count)
			continue;
		size_t count = count_user_frames(frames);
		const struct program *program =
			count ? tracker_program(tracker, &frames->at[count - 1]) : NULL;
		if (program && is_kernel_code(program->kind))
			count = 0; /* only the kernel is traced */
		frames_copy(&child_tracker->at_fork, frames);
		child_tracker->at_fork.count = count;
		child_tracker->fork_address =
			count < frames->count ? frames->at[count].return_address : tracker->resume_address;
	}
}

bool starts_prepare(struct tracker *tracker, const struct transfer *transfer,
		    struct upcoming_transfers upcoming)
{
	if (is_new_process(tracker) && !tracker->at_fork.count) {
		struct tracker *parent = tracker_of(tracker->tracking, tracker->thread->parent);
		if (!parent->pending.count ||
		    parent->pending.at[parent->first_pending].time >= tracker->thread->born)
			starts_copy_to_children(parent, tracker->thread->born);
		else if (!upcoming.is_all)
			return false;
	}
	return !is_new_thread(tracker) || !is_kernel_address(transfer->address) ||
	       lookahead_find_kernel_returns(&tracker->tracking->lookahead, upcoming,
					     tracker->thread->recording);
}

static void begin_in_mid_stack(struct tracker *tracker, const struct transfer *transfer)
{
	struct tracking *tracking = tracker->tracking;
	const struct outer_frames *outer =
		prepass_outer_frames(tracking->prepass, tracker->thread, tracker->start_count);
	uint64_t return_address = 0;
	for (size_t level = outer->count + 1; level--;) {
		struct frame frame = level ? (struct frame){return_address, outer->at[level - 1].function,
							    FRAME_IS_INFERRED}
					   : frame_for(transfer, return_address, 0);
		uint64_t address = level ? outer->at[level - 1].address : transfer->address;
		if (return_address && !is_kernel_address(return_address) && is_kernel_address(address))
			frame.flags |= FRAME_ENTERED_KERNEL;
		call_stack_push(&tracker->stack, frame, EVENT_IS_NO_CALL);
		return_address = address;
	}
	tracker->stack.frames.is_initial = tracking->has_met_mid_stack = true;
}

/* A new thread is first seen deep in the scheduler. It leaves the kernel as if from its parent's system call.
 */
static void begin_in_kernel(struct tracker *tracker, const struct transfer *transfer)
{
	struct frames *frames = &tracker->stack.frames;
	size_t first = frames->count;
	const struct future_returns *returns = &tracker->tracking->lookahead.returns;
	size_t callers = 0;
	while (callers < returns->count && is_kernel_address(returns->at[callers].address))
		callers++;
	recovery_push_frames(tracker, transfer, callers + 1);
	frames->at[first].flags |= FRAME_ENTERED_KERNEL;
	frames->at[first].return_address = first ? tracker->fork_address : 0;
}

void starts_begin(struct tracker *tracker, const struct transfer *transfer, bool is_outermost)
{
	struct call_stack *stack = &tracker->stack;
	bool is_new = is_new_thread(tracker), has_own_stack = is_new && !is_new_process(tracker);
	bool is_in_kernel = is_kernel_address(transfer->address);
	bool inherits = is_new && tracker->at_fork.count &&
			(is_in_kernel ||
			 is_resumption(tracker->fork_address, transfer->address, tracker->thread->recording));
	if (inherits)
		call_stack_switch(stack, &tracker->at_fork, tracker->at_fork.count, false);
	else
		call_stack_switch(stack, &(struct frames){0}, 0, false);
	vector_free(&tracker->at_fork);
	tracker->start_count++;
	if (is_in_kernel && (inherits || has_own_stack))
		begin_in_kernel(tracker, transfer);
	else if (!inherits && (is_outermost || has_own_stack))
		call_stack_push(stack, frame_for(transfer, 0, 0), 0);
	else if (!inherits)
		begin_in_mid_stack(tracker, transfer);
}

void starts_begin_system_call(struct tracker *tracker, const struct transfer *transfer, function_id slice)
{
	call_stack_switch(&tracker->stack, &(struct frames){0}, 0, false);
	tracker->start_count++;
	kernel_push_entry(&tracker->stack, transfer, 0, slice);
}
