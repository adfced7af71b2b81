#include "stack/fibers.h"

#include "base/text.h"

/* Numbers are used again, so that the tables which later stages keep by fiber stay small. */
static struct fiber_switch new_fiber(struct tracking *tracking)
{
	struct fiber_list *forgotten = &tracking->forgotten_fibers;
	if (!forgotten->count)
		return (struct fiber_switch){.number = ++tracking->fiber_count & INT32_MAX};
	struct fiber_switch fiber = forgotten->at[--forgotten->count];
	fiber.suspension++;
	fiber.is_thread_stack = false;
	return fiber;
}

/* A guest's fibers stay inside its host's slices, without tracks of their own. */
static void announce(struct tracker *tracker, enum event_kind kind, struct fiber_switch fiber, size_t slices)
{
	struct call_stack *stack = &tracker->stack;
	if (tracker->host)
		return;
	fiber.slice_count = event_depth(slices);
	timeline_add(stack->timeline, (struct event){.time = stack->now,
						     .fiber = fiber,
						     .depth = event_depth(stack->depth),
						     .kind = (uint8_t)kind});
}

void fibers_suspend(struct tracker *tracker, size_t first)
{
	struct tracking *tracking = tracker->tracking;
	struct call_stack *stack = &tracker->stack;
	if (tracker->scheduler.number && tracker->fiber.number == tracker->scheduler.number)
		return; /* it starts afresh each time */
	struct fiber_switch fiber = first || !tracker->fiber.number ? new_fiber(tracking) : tracker->fiber;
	fiber.suspension++;
	if (!first && !tracker->fiber.number)
		fiber.is_thread_stack = true;
	tracking->stats->has_fiber_switches = true;
	call_stack_flush_work(stack);
	announce(tracker, EVENT_SUSPEND, fiber,
		 stack->depth - count_slices(&stack->frames, &stack->inlined, first));
	suspended_stacks_add(tracker_suspended_stacks(tracker), stack, first, fiber,
			     &tracking->forgotten_fibers);
}

void fibers_switch(struct tracker *tracker, size_t index, size_t count, bool is_guess)
{
	struct tracking *tracking = tracker->tracking;
	struct suspended_stacks *suspended = tracker_suspended_stacks(tracker);
	struct call_stack *stack = &tracker->stack;
	struct frames *frames = &tracking->spare_frames;
	struct inlined_slices *inlined = &tracking->spare_inlined;
	tracking->stats->ambiguous_resumes += suspended_stack_fibers(&suspended->stacks.at[index]) > 1;
	struct fiber_switch woken = suspended_stacks_take(suspended, index, frames, inlined);
	fibers_suspend(tracker, 0);
	call_stack_unwind(stack, 0, false);
	tracker->fiber = woken;
	announce(tracker, EVENT_RESUME, woken, count_slices(frames, inlined, count));
	call_stack_resume(stack, frames, inlined, count, is_guess);
}

void fibers_switch_to_new(struct tracker *tracker)
{
	fibers_suspend(tracker, 0);
	call_stack_unwind(&tracker->stack, 0, false);
	tracker->fiber = new_fiber(tracker->tracking);
	announce(tracker, EVENT_RESUME, tracker->fiber, 0);
}

bool function_leaves_goroutine(struct functions *functions, function_id function)
{
	const char *symbol = function_get(functions, function)->symbol;
	return symbol && (starts_with(symbol, "runtime.mcall") || starts_with(symbol, "runtime.morestack"));
}

static void switch_to_scheduler(struct tracker *tracker)
{
	struct call_stack *stack = &tracker->stack;
	function_id function = call_stack_top(stack)->function;
	fibers_suspend(tracker, 0);
	call_stack_switch(stack, &(struct frames){0}, 0, false);
	if (!tracker->scheduler.number)
		tracker->scheduler = new_fiber(tracker->tracking);
	tracker->scheduler.is_thread_stack = true;
	tracker->fiber = tracker->scheduler;
	announce(tracker, EVENT_RESUME, tracker->fiber, 0);
	call_stack_push(stack, (struct frame){.function = function}, EVENT_IS_NO_CALL);
}

bool fibers_take_stack_load(struct tracker *tracker, const struct transfer *transfer)
{
	/* A thread is followed for a whole segment at a time. It must not run ahead of another that suspends
	 * the very fiber which it is about to wake. */
	bool is_leaving = tracker->stack.frames.count > 1 &&
			  function_leaves_goroutine(tracker->tracking->functions,
						    call_stack_top(&tracker->stack)->function);
	tracker->waits_for_others = !is_leaving && transfer->time > tracker->tracking->horizon &&
				    tracker->has_sibling_threads &&
				    tracker_suspended_stacks(tracker)->fiber_count;
	if (tracker->waits_for_others)
		return false;
	call_stack_top(&tracker->stack)->flags |= FRAME_LOADED_STACK;
	tracker_advance(tracker, transfer);
	if (is_leaving)
		switch_to_scheduler(tracker);
	return true;
}
