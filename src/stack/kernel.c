#include "stack/kernel.h"

#include "base/text.h"
#include "stack/landing.h"
#include "stack/pauses.h"
#include "stack/starts.h"

#include <stdio.h>

/* Between the entry and the system call's own function there may be seccomp, audit and an interrupt. */
enum { FARTHEST_SYSTEM_CALL = 4096, LONGEST_SLICE_NAME = 80 };

/* "read" for Linux's __x64_sys_read and its like; NULL for any other function. */
static const char *system_call_of(const struct function *function)
{
	static const char *const prefixes[] = {"__x64_sys_",	    "__ia32_sys_",  "__ia32_compat_sys_",
					       "__x64_compat_sys_", "__arm64_sys_", "__arm64_compat_sys_",
					       "__do_sys_"};
	if (!function->symbol || function->symbol[0] != '_')
		return NULL;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (starts_with(function->symbol, prefixes[i]))
			return function->symbol + strlen(prefixes[i]);
	return NULL;
}

/* A pause in the kernel does not, since the thread may be preempted before the call is dispatched. */
static bool ends_system_call(const struct transfer *transfer)
{
	switch (transfer->kind) {
	case TRANSFER_PAUSE: return transfer->detail != PAUSE_UNTRACED_CODE;
	case TRANSFER_ENTER: return transfer->detail == PAUSE_SYSCALL;
	case TRANSFER_RESUME:
	case TRANSFER_EXIT: return !is_kernel_address(transfer->address);
	default: return transfer->kind == TRANSFER_GAP || transfer->kind == TRANSFER_HOLE;
	}
}

/* A trace has no registers, so the system call is known only by the function that the kernel goes on to. */
static bool find_system_call(const struct functions *functions, struct upcoming_transfers upcoming,
			     const char **name)
{
	size_t seen = 0;
	for (const struct transfer *next = upcoming.next; next < upcoming.end; next++) {
		bool is_arrival = next->kind == TRANSFER_CALL || next->kind == TRANSFER_JUMP;
		if (is_arrival && (*name = system_call_of(function_get(functions, next->function))))
			return true;
		if ((seen += is_arrival) > FARTHEST_SYSTEM_CALL || ends_system_call(next))
			return true;
	}
	return upcoming.is_all;
}

bool kernel_find_system_call(struct functions *functions, struct upcoming_transfers upcoming,
			     function_id *slice)
{
	const char *name = NULL;
	*slice = FUNCTION_NONE;
	if (!find_system_call(functions, upcoming, &name))
		return false;
	if (name) {
		char text[LONGEST_SLICE_NAME];
		snprintf(text, sizeof text, "[syscall %.*s]", (int)MIN(strcspn(name, "."), sizeof text / 2),
			 name);
		*slice = function_named(functions, NULL, text, strlen(text));
	}
	return true;
}

void kernel_push_entry(struct call_stack *stack, const struct transfer *transfer, uint64_t return_address,
		       function_id slice)
{
	if (slice)
		call_stack_push(stack, (struct frame){return_address, slice, FRAME_ENTERED_KERNEL}, 0);
	call_stack_push(stack, frame_for(transfer, return_address, FRAME_ENTERED_KERNEL), 0);
}

bool kernel_take_entry(struct tracker *tracker, const struct transfer *transfer,
		       struct upcoming_transfers upcoming)
{
	function_id slice = FUNCTION_NONE;
	if (transfer->detail == PAUSE_SYSCALL &&
	    !kernel_find_system_call(tracker->tracking->functions, upcoming, &slice))
		return false;
	tracker_advance(tracker, transfer);
	kernel_push_entry(&tracker->stack, transfer, transfer->address, slice);
	return true;
}

/* The kernel goes on elsewhere than where it was interrupted to recover from a fault, and when a breakpoint
 * stands in for an instruction that is being patched, which may be a call. */
static bool exit_to_kernel(struct tracker *tracker, const struct transfer *transfer,
			   struct upcoming_transfers upcoming)
{
	struct call_stack *stack = &tracker->stack;
	struct lookahead *lookahead = &tracker->tracking->lookahead;
	size_t entry = count_frames_before_interrupt(&stack->frames);
	if (!entry)
		return landing_resolve(tracker, transfer, upcoming, tracker_advance);
	uint64_t returns_at = 0;
	if (transfer->address != stack->frames.at[entry].return_address &&
	    transfer->flags & TO_FUNCTION_START) {
		lookahead_start(lookahead, upcoming, tracker->thread->recording);
		if (lookahead_find_return(lookahead) &&
		    lookahead->returns.at->function == stack->frames.at[entry - 1].function)
			returns_at = lookahead->returns.at->address;
		if (lookahead->wants_more)
			return false;
	}
	tracker_advance(tracker, transfer);
	call_stack_unwind(stack, entry, false);
	if (returns_at)
		call_stack_push(stack, frame_for(transfer, returns_at, 0), 0);
	else if (call_stack_top(stack)->function != transfer->function && !(transfer->flags & TO_STUB))
		call_stack_jump(stack, transfer->function, EVENT_IS_NO_CALL);
	return true;
}

static bool exit_to_user_space(struct tracker *tracker, const struct transfer *transfer,
			       struct upcoming_transfers upcoming)
{
	struct call_stack *stack = &tracker->stack;
	size_t entry = count_user_frames(&stack->frames);
	bool knows_entry = entry && entry < stack->frames.count;
	uint64_t expected = knows_entry ? stack->frames.at[entry].return_address : 0;
	if (!knows_entry && !(transfer->flags & TO_PROGRAM_ENTRY))
		return landing_resolve(tracker, transfer, upcoming, tracker_advance);
	/* Once the kernel's frames are popped, this transfer cannot be tried again. So if more upcoming
	 * transfers are needed, that must be found out first. */
	bool is_plain = expects_kernel_exit(&stack->frames, transfer->address, tracker->thread->recording);
	if (!is_plain && transfer->address != expected &&
	    !(transfer->flags & (TO_PROGRAM_ENTRY | TO_FUNCTION_START)) &&
	    !lookahead_find_all_returns(&tracker->tracking->lookahead, upcoming, tracker->thread->recording))
		return false;
	upcoming.is_all = true;

	struct transfer arrival = *transfer;
	arrival.instructions = arrival.cycles = 0;
	tracker_advance(tracker, transfer);
	starts_copy_to_children(tracker, transfer->time);
	call_stack_unwind(stack, MAX(entry, 1), false);
	tracker->resume_address = expected;
	tracker->wait_cause =
		transfer->address == expected ? PAUSE_INTERRUPT : PAUSE_SYSCALL; /* as sigreturn may be */
	return pauses_resume_after_pause(tracker, &arrival, upcoming);
}

bool kernel_take_exit(struct tracker *tracker, const struct transfer *transfer,
		      struct upcoming_transfers upcoming)
{
	return (is_kernel_address(transfer->address) ? exit_to_kernel : exit_to_user_space)(tracker, transfer,
											    upcoming);
}
