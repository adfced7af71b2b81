#include "stack/guests.h"

#include "recording/guests.h"
#include "stack/pauses.h"

#include <stdio.h>

/* To later stages a guest's thread is a fiber, so that its calls last through VM exits. */
static void announce(struct tracker *guest, enum event_kind kind)
{
	struct call_stack *stack = &guest->stack;
	struct fiber_switch *fiber = &guest->as_fiber;
	if (!fiber->number)
		fiber->number = ++guest->tracking->fiber_count & INT32_MAX;
	fiber->suspension = (uint16_t)(fiber->suspension + (kind == EVENT_SUSPEND));
	fiber->slice_count = event_depth(count_slices(&stack->frames, &stack->inlined, stack->frames.count) +
					 !!guest->wait);
	guest->tracking->stats->has_fiber_switches = true;
	timeline_add(stack->timeline, (struct event){.time = stack->now,
						     .fiber = *fiber,
						     .depth = event_depth(stack->depth),
						     .kind = (uint8_t)kind,
						     .flags = EVENT_IS_OF_GUEST});
}

/* The frames stay, and only their slices are left or entered. */
static void keep_frames_aside(struct tracker *guest)
{
	struct tracking *tracking = guest->tracking;
	frames_copy(&tracking->spare_frames, &guest->stack.frames);
	tracking->spare_inlined.count = 0;
	vector_append(&tracking->spare_inlined, guest->stack.inlined.at, guest->stack.inlined.count);
}

static void hide_slices(struct tracker *guest)
{
	struct tracking *tracking = guest->tracking;
	struct call_stack *stack = &guest->stack;
	call_stack_flush_work(stack);
	announce(guest, EVENT_SUSPEND);
	keep_frames_aside(guest);
	if (guest->wait)
		call_stack_leave(stack, guest->wait, 0);
	call_stack_unwind(stack, 0, false);
	frames_copy(&stack->frames, &tracking->spare_frames);
	vector_append(&stack->inlined, tracking->spare_inlined.at, tracking->spare_inlined.count);
}

static void show_slices(struct tracker *guest)
{
	struct tracking *tracking = guest->tracking;
	struct call_stack *stack = &guest->stack;
	announce(guest, EVENT_RESUME);
	keep_frames_aside(guest);
	stack->frames.count = stack->inlined.count = 0;
	call_stack_resume(stack, &tracking->spare_frames, &tracking->spare_inlined,
			  tracking->spare_frames.count, false);
	if (guest->wait)
		call_stack_enter(
			stack, guest->wait,
			EVENT_IS_NO_CALL |
				(guest->wait == FUNCTION_GAP ? guest->wait_cause << EVENT_CAUSE_SHIFT : 0));
}

/* For a guest whose slices are hidden. */
static void forget_stack(struct tracker *guest)
{
	guest->stack.frames.count = guest->stack.inlined.count = 0;
	guest->wait = FUNCTION_NONE;
	guest->is_at_vm_exit = false;
	guest->as_fiber.suspension++;
	pauses_end_thread(guest);
}

static void end_run(struct tracker *host, enum guest_ending ending)
{
	struct tracker *guest = host->guest;
	if (!guest)
		return;
	hide_slices(guest);
	host->guest = NULL;
	host->stack.now = MAX(host->stack.now, guest->stack.now);
	if (guest->thread_slice)
		call_stack_leave(&host->stack, guest->thread_slice, 0);
	guest->is_at_vm_exit |= ending == GUEST_EXITS;
	if (ending == GUEST_IS_LOST)
		forget_stack(guest);
}

/* A guest's thread turns up on another virtual CPU while it still seems to run on the last, whose trace must
 * have broken off. This ends its run there. */
static void take_from_other_host(struct tracker *host, struct tracker *guest)
{
	timeline_switch(host->stack.timeline, guest->host->thread);
	end_run(guest->host, GUEST_IS_LOST);
	timeline_switch(host->stack.timeline, host->thread);
}

static function_id slice_of_thread(struct functions *functions, const struct thread *thread, uint64_t time)
{
	char text[80];
	if (is_unknown_guest_thread(thread))
		return FUNCTION_NONE;
	snprintf(text, sizeof text, "[thread %.64s]", thread_name_at(thread, time));
	return function_named(functions, NULL, text, strlen(text));
}

static void begin_run(struct tracker *host, const struct transfer *transfer)
{
	struct tracker *guest = tracker_of(host->tracking, transfer->thread);
	if (host->guest == guest)
		return;
	end_run(host, GUEST_IS_LOST);
	if (guest->host && guest->host->guest == guest)
		take_from_other_host(host, guest);
	tracker_advance(host, transfer);
	guest->thread_slice = slice_of_thread(host->tracking->functions, guest->thread, transfer->time);
	if (guest->thread_slice)
		call_stack_enter(&host->stack, guest->thread_slice, EVENT_IS_NO_CALL);
	call_stack_flush_work(&host->stack);
	host->guest = host->last_guest = guest;
	guest->host = host;
	guest->stack.now = host->stack.now;
	guest->stack.depth = host->stack.depth;
	show_slices(guest);
}

static void leave_guest(struct tracker *host)
{
	end_run(host, GUEST_IS_LOST);
	if (host->is_in_guest)
		call_stack_leave(&host->stack, FUNCTION_GUEST, 0);
	host->is_in_guest = false;
}

static void take_guest_transfer(struct tracker *host, const struct transfer *transfer)
{
	if (transfer->kind == TRANSFER_GUEST_BEGIN) {
		begin_run(host, transfer);
		return;
	}
	if (transfer->kind == TRANSFER_VM_ENTRY && !host->is_in_guest)
		pauses_show_off_cpu(host, transfer->time);
	tracker_advance(host->guest ? host->guest : host, transfer);
	switch (transfer->kind) {
	case TRANSFER_VM_ENTRY:
		if (!host->is_in_guest)
			call_stack_enter(&host->stack, FUNCTION_GUEST, 0);
		host->is_in_guest = host->has_met_guest = true;
		break;
	case TRANSFER_VM_EXIT: leave_guest(host); break;
	case TRANSFER_GUEST_END: end_run(host, transfer->detail); break;
	default:
		host->tracking->stats->missing_guest_code |=
			tracker_counts(host, transfer) ? transfer->detail : 0;
	}
}

/* The host has given the guest an interrupt. */
static bool is_interrupted(uint64_t exit_address, const struct transfer *resume)
{
	return resume->flags & TO_FUNCTION_START && resume->address != exit_address;
}

/* Whether the guest goes on where it exited, or in an interrupt. It may be one instruction further, if the
 * host emulated the one that caused the exit. */
static bool is_plain_resume(uint64_t exit_address, const struct transfer *resume)
{
	return resume->address - exit_address <= LONGEST_INSTRUCTION || is_interrupted(exit_address, resume);
}

static bool resume_after_vm_exit(struct tracker *guest, const struct transfer *transfer)
{
	guest->is_at_vm_exit = false;
	if (guest->state != TRACKER_PAUSED || !guest->stack.frames.count ||
	    !is_plain_resume(guest->resume_address, transfer))
		return false;
	pauses_end_wait(guest, transfer);
	if (is_interrupted(guest->resume_address, transfer))
		call_stack_push(&guest->stack,
				frame_for(transfer, guest->resume_address, FRAME_ENTERED_KERNEL), 0);
	else if (call_stack_top(&guest->stack)->function != transfer->function &&
		 !(transfer->flags & TO_STUB))
		call_stack_jump(&guest->stack, transfer->function, EVENT_IS_NO_CALL);
	return true;
}

/* Between the runs of a guest's threads, damaged packets are those of code that is passed over anyway. If the
 * host's own code goes on there, the VM exit was lost. */
static bool take_between_runs(struct tracker *host, const struct transfer *transfer)
{
	enum transfer_kind kind = transfer->kind;
	if (kind == TRANSFER_GAP)
		tracker_advance(host, transfer);
	else if (kind != TRANSFER_NONE && kind != TRANSFER_MARK && kind != TRANSFER_PROBE)
		leave_guest(host);
	return kind == TRANSFER_GAP;
}

bool guests_take(struct tracker *host, const struct transfer *transfer)
{
	if (host->is_in_guest && !host->guest && transfer->kind < TRANSFER_VM_ENTRY &&
	    take_between_runs(host, transfer))
		return true;
	switch (transfer->kind) {
	case TRANSFER_RESUME:
	case TRANSFER_SYNC:
		return host->guest && host->guest->is_at_vm_exit &&
		       resume_after_vm_exit(host->guest, transfer);
	case TRANSFER_HOLE:
		guests_end(host);
		pauses_end_thread(host);
		return true;
	default:
		if (transfer->kind >= TRANSFER_VM_ENTRY)
			take_guest_transfer(host, transfer);
		return transfer->kind >= TRANSFER_VM_ENTRY;
	}
}

void guests_end(struct tracker *host)
{
	leave_guest(host);
	if (host->last_guest && host->last_guest->host == host)
		forget_stack(host->last_guest);
}

static void look_past_resume(struct lookahead *lookahead)
{
	struct upcoming_transfers *upcoming = &lookahead->upcoming;
	const struct transfer *resume = upcoming->next;
	if (resume == upcoming->end || resume->kind != TRANSFER_RESUME)
		return;
	if (is_interrupted(lookahead->resume_address, resume))
		vector_push(&lookahead->entered,
			    frame_for(resume, lookahead->resume_address, FRAME_ENTERED_KERNEL));
	upcoming->next += is_plain_resume(lookahead->resume_address, resume);
}

bool guests_look_past(struct lookahead *lookahead, const struct transfer *transfer)
{
	struct upcoming_transfers *upcoming = &lookahead->upcoming;
	bool is_of_host = transfer->kind == TRANSFER_VM_ENTRY;
	if (is_of_host ? transfer->detail : transfer->detail == GUEST_IS_LOST)
		return is_of_host;
	while (upcoming->next < upcoming->end) {
		const struct transfer *next = upcoming->next++;
		if (next->kind == TRANSFER_HOLE)
			return false;
		if (is_of_host ? next->kind == TRANSFER_VM_EXIT
			       : next->kind == TRANSFER_GUEST_BEGIN && next->thread == transfer->thread)
			break;
	}
	if (!is_of_host && transfer->detail == GUEST_EXITS)
		look_past_resume(lookahead);
	return true;
}
