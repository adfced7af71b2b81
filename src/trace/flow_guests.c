/* A guest's transfers lie among those of the host thread that runs it, between a VM entry and a VM exit.
 * There each run of one of its threads has a begin and an end. Code that is not at hand is passed over, until
 * the trace names an address in code that is. */
#include "trace/flow_steps.h"

void flow_enter_guest(struct flow *flow, bool is_restated)
{
	flow->block = pass_all_direct(flow, flow->block);
	if (flow->block->kind >= BLOCK_FAR_CALL && flow->block->kind <= BLOCK_FAR_JUMP)
		run(flow, flow->block, false);
	emit(flow, TRANSFER_VM_ENTRY, 0, 0, FUNCTION_NONE)->detail = is_restated;
	flow_stop(flow, FLOW_IN_GUEST, RANGE_IS_INTERRUPTED);
	flow->is_in_guest = true;
	flow->left_guest = false;
	flow->skipped_guest_code = 0;
}

void flow_begin_guest_thread(struct flow *flow, const struct thread *thread)
{
	emit(flow, TRANSFER_GUEST_BEGIN, 0, 0, FUNCTION_NONE)->thread = flow->guest_thread = thread;
}

void flow_end_guest_thread(struct flow *flow, enum guest_ending ending)
{
	if (!flow->guest_thread)
		return;
	bool has_place = flow->state == FLOW_FOLLOWING || flow->state == FLOW_INTERRUPTED;
	uint64_t address =
		flow->state == FLOW_FOLLOWING ? flow->block->address + flow->bias : flow->interrupted_at;
	if (has_place)
		emit(flow, TRANSFER_PAUSE, 0, address, FUNCTION_NONE)->detail = PAUSE_UNTRACED_CODE;
	struct transfer *end = emit(flow, TRANSFER_GUEST_END, 0, 0, FUNCTION_NONE);
	end->thread = flow->guest_thread;
	end->detail = (uint8_t)(has_place || ending != GUEST_EXITS ? ending : GUEST_WAITS);
	flow->guest_thread = NULL;
	flow_stop(flow, FLOW_IN_GUEST, RANGE_HAS_NO_EXIT);
}

void flow_skip_guest_code(struct flow *flow, uint64_t address)
{
	unsigned part = is_kernel_address(address) ? GUEST_KERNEL_CODE : GUEST_USER_CODE;
	if (flow->guest_thread && part == GUEST_USER_CODE && flow->state == FLOW_FOLLOWING) {
		flow_pause_here(flow, PAUSE_USER_SPACE);
		flow_end_guest_thread(flow, GUEST_WAITS);
	}
	flow_end_guest_thread(flow, flow->state == FLOW_PAUSED ? GUEST_WAITS : GUEST_IS_LOST);
	flow->state = FLOW_IN_GUEST;
	if (!(flow->skipped_guest_code & part))
		emit(flow, TRANSFER_GUEST_SKIP, 0, 0, FUNCTION_NONE)->detail = (uint8_t)part;
	flow->skipped_guest_code |= part;
}

void flow_leave_guest(struct flow *flow, enum guest_ending ending)
{
	flow_end_guest_thread(flow, ending);
	emit(flow, TRANSFER_VM_EXIT, 0, 0, FUNCTION_NONE);
	flow->state = FLOW_PAUSED;
	flow->is_in_guest = false;
	flow->left_guest = ending == GUEST_EXITS;
}
