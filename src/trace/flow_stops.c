#include "trace/flow_steps.h"

static function_id current_function(const struct flow *flow)
{
	if (flow->state == FLOW_FOLLOWING)
		return flow->block->function;
	const struct transfer *last = last_control_transfer(flow, flow->next);
	return last ? last->function : FUNCTION_NONE;
}

struct transfer *flow_add_transfer(struct flow *flow, enum transfer_kind kind, unsigned detail,
				   uint64_t value)
{
	struct transfer *transfer = emit(flow, kind, 0, value, current_function(flow));
	transfer->detail = (uint8_t)detail;
	return transfer;
}

void flow_stop(struct flow *flow, enum flow_state state, enum range_exit exit)
{
	flow_end_range(flow, state == FLOW_LOST ? RANGE_IS_LOST : RANGE_STOPS, exit);
	flow->state = state;
	flow->block = &flow->cache->graph->nowhere;
}

void flow_lose(struct flow *flow, enum gap_cause cause)
{
	struct mismatch *mismatch = &flow->chunk->mismatch;
	if (cause == GAP_MISMATCH && !mismatch->block) {
		mismatch->block = flow->block;
		mismatch->address = flow->state == FLOW_FOLLOWING ? flow->block->address + flow->bias : 0;
		mismatch->position = flow->source.position(flow->source.context);
	}
	flow_add_transfer(flow, TRANSFER_GAP, cause, 0);
	return_stack_clear(&flow->returns);
	flow->returns_lost_by = cause;
	flow_stop(flow, FLOW_LOST, RANGE_HAS_NO_EXIT);
}

static bool is_missing(const struct block *block)
{
	if (block->kind != BLOCK_UNDECODABLE || !block->program)
		return block->kind == BLOCK_UNDECODABLE;
	struct cursor code = program_bytes(block->program, block->address);
	return !cursor_left(&code);
}

bool flow_lacks_code(struct flow *flow, uint64_t address)
{
	return is_missing(block_cache_find(flow->cache, address));
}

void flow_lose_at(struct flow *flow, struct block *block)
{
	flow->block = block;
	if (flow->state < FLOW_LOST)
		flow_lose(flow, is_missing(block) ? GAP_MISSING_CODE : GAP_MISMATCH);
}

/* Only the kernel itself counts. A missing module makes a gap, like any other missing program. */
static bool is_in_missing_kernel(const struct block *block, uint64_t address)
{
	return is_kernel_address(address) && is_missing(block) &&
	       (!block->program || block->program->kind == PROGRAM_KERNEL);
}

static void note_address(struct flow *flow, uint64_t address)
{
	const struct block *block = go_to(flow, address);
	if (flow->state != FLOW_ADDRESSES_ONLY)
		emit_arrival(flow, TRANSFER_RESUME, 0, block)->detail = RESUME_IN_SAME_FRAME;
	else if (block->function != current_function(flow))
		emit_arrival(flow, TRANSFER_JUMP, BY_DIRECT_JUMP, block);
	flow->state = FLOW_ADDRESSES_ONLY;
}

void flow_start(struct flow *flow, enum transfer_kind kind, uint64_t address)
{
	if (unlikely(flow->is_in_guest)) {
		flow->start_address = address;
		flow->notify(flow->listener, flow, FLOW_WILL_START_IN_GUEST);
		if (!flow->guest_thread)
			return;
	}
	if (flow->walks_no_code) {
		note_address(flow, address);
		return;
	}
	struct block *block = go_to(flow, address);
	if (is_in_missing_kernel(block, address)) {
		emit(flow, TRANSFER_NONE, 0, 0, block->function);
		flow->state = FLOW_IN_MISSING_KERNEL;
		flow->left_guest = false;
		return;
	}
	flow->state = FLOW_FOLLOWING;
	flow->block = block;
	if (block->kind == BLOCK_UNDECODABLE)
		flow_lose_at(flow, block);
	else
		emit_arrival(flow, flow->left_guest ? TRANSFER_SYNC : kind, 0, block);
	/* A VM exit lands in the frame that made the entry, under a label of its own. */
	if (flow->left_guest && flow->state == FLOW_FOLLOWING)
		emit_arrival(flow, TRANSFER_JUMP, BY_DIRECT_JUMP, block)->flags &=
			(uint8_t)~TO_FUNCTION_START;
	flow->left_guest = false;
}

static void pause_at(struct flow *flow, enum pause_cause cause, uint64_t resume_address)
{
	emit(flow, TRANSFER_PAUSE, 0, resume_address, FUNCTION_NONE)->detail = (uint8_t)cause;
	flow_stop(flow, FLOW_PAUSED,
		  cause == PAUSE_SYSCALL      ? RANGE_EXITS_BY_SYSCALL
		  : cause == PAUSE_USER_SPACE ? RANGE_EXITS_BY_BRANCH
					      : RANGE_IS_INTERRUPTED);
}

void flow_pause_here(struct flow *flow, enum pause_cause cause)
{
	pause_at(flow, cause, 0);
}

static void enter_kernel(struct flow *flow, enum pause_cause cause, uint64_t resume_address, uint64_t address)
{
	flow->notify(flow->listener, flow, FLOW_WILL_CHANGE_PRIVILEGE);
	struct block *entry = block_cache_find(flow->cache, address);
	if (is_in_missing_kernel(entry, address)) {
		pause_at(flow, cause, resume_address);
		flow->next[-1].function = entry->function;
		flow->state = FLOW_IN_MISSING_KERNEL;
		return;
	}
	flow->state = FLOW_FOLLOWING;
	flow->block = go_to(flow, address);
	emit(flow, TRANSFER_ENTER, entry->arrival, resume_address, entry->function)->detail = (uint8_t)cause;
}

static void take_far_branch(struct flow *flow, struct block *block, uint64_t address)
{
	if (block->kind == BLOCK_FAR_CALL) {
		uint64_t resume_address = end_of(flow, block);
		bool is_followed = !is_in_missing_kernel(block_cache_find(flow->cache, address), address);
		run(flow, block, is_followed);
		flow->block = successor(flow, block, FALL_THROUGH);
		enter_kernel(flow, PAUSE_SYSCALL, resume_address, address);
		return;
	}
	run(flow, block, true);
	bool leaves_kernel = is_kernel_address(end_of(flow, block)) && !is_kernel_address(address);
	if (unlikely(flow->guest_thread) && leaves_kernel && !flow->cache->view.user.space) {
		flow_skip_guest_code(flow, address);
		return;
	}
	flow->notify(flow->listener, flow,
		     leaves_kernel ? FLOW_WILL_LEAVE_KERNEL : FLOW_WILL_CHANGE_PRIVILEGE);
	bool only_serializes = address == end_of(flow, block); /* as Linux does after it has patched code */
	flow->block = go_to(flow, address);
	if (block->kind == BLOCK_FAR_RETURN && !only_serializes)
		emit_arrival(flow, TRANSFER_EXIT, 0, flow->block);
	else
		emit_jump(flow, block, flow->block, 0);
}

void flow_take_rare_target(struct flow *flow, struct block *block, uint64_t address)
{
	switch (flow->state) {
	case FLOW_ADDRESSES_ONLY: note_address(flow, address); return;
	case FLOW_IN_GUEST: flow_start(flow, TRANSFER_RESUME, address); return;
	case FLOW_INTERRUPTED: enter_kernel(flow, PAUSE_INTERRUPT, flow->interrupted_at, address); return;
	case FLOW_ABORTED:
		flow->state = FLOW_FOLLOWING;
		flow->block = go_to(flow, address);
		emit_arrival(flow, TRANSFER_JUMP, BY_DIRECT_JUMP, flow->block);
		return;
	case FLOW_IN_MISSING_KERNEL:
		if (is_kernel_address(address) && is_missing(block_cache_find(flow->cache, address)))
			return;
		break;
	default:
		if (block->kind >= BLOCK_FAR_CALL && block->kind <= BLOCK_FAR_JUMP) {
			take_far_branch(flow, block, address);
			return;
		}
		if (!flow->left_guest)
			flow_lose_at(flow, block);
	}
	flow->notify(flow->listener, flow, FLOW_WILL_RESUME);
	flow_start(flow, TRANSFER_RESUME, address);
}

/* Whether one of the block's instructions is at `address`, and how many come before it. */
static bool block_holds(struct flow *flow, const struct block *block, uint64_t address, unsigned *before)
{
	*before = 0;
	return address == block->address ||
	       (address - block->address < block->size &&
		block_count_before(block, &flow->cache->decoder, address, before));
}

bool flow_walk_to(struct flow *flow, uint64_t address)
{
	struct block *block = flow->block;
	for (struct loop_guard guard = {0}; !is_endless(&guard, block);) {
		unsigned before;
		if (block_holds(flow, block, address - flow->bias, &before)) {
			if (before)
				flow_run_in_detail(flow, block, before, false);
			flow->block = before ? go_to(flow, address) : block;
			return true;
		}
		if (block->kind < FIRST_DIRECT_BLOCK)
			break;
		block = pass_direct(flow, block);
	}
	flow_lose_at(flow, block);
	return false;
}

void flow_reach(struct flow *flow, uint64_t address)
{
	if (flow->state == FLOW_ADDRESSES_ONLY)
		note_address(flow, address);
	if (flow->state == FLOW_FOLLOWING)
		flow_walk_to(flow, address);
	if (flow->state == FLOW_LOST)
		flow_start(flow, TRANSFER_RESUME, address);
}

void flow_interrupt(struct flow *flow, uint64_t address)
{
	flow_reach(flow, address);
	flow->interrupted_at = address;
	if (flow->state == FLOW_FOLLOWING)
		flow_stop(flow, FLOW_INTERRUPTED, RANGE_IS_INTERRUPTED);
}

static bool can_walk_to(struct flow *flow, uint64_t address)
{
	struct block *block = flow->block;
	for (struct loop_guard guard = {0}; block && !is_endless(&guard, block);) {
		unsigned before;
		if (block_holds(flow, block, address - flow->bias, &before))
			return true;
		block = block->kind >= FIRST_DIRECT_BLOCK ? block_cache_link(flow->cache, block, TAKEN)
							  : NULL;
	}
	return false;
}

void flow_run_ahead(struct flow *flow, const uint64_t *address)
{
	if (!address)
		flow->block = pass_all_direct(flow, flow->block);
	else if (can_walk_to(flow, *address))
		for (unsigned before; flow->block->kind >= FIRST_DIRECT_BLOCK &&
				      !block_holds(flow, flow->block, *address - flow->bias, &before);)
			flow->block = pass_direct(flow, flow->block);
}

void flow_abort(struct flow *flow, uint64_t address, bool distrusts_target)
{
	if (flow->state == FLOW_FOLLOWING && distrusts_target && !can_walk_to(flow, address))
		flow->block = go_to(flow, address);
	flow_reach(flow, address);
	flow_add_transfer(flow, TRANSFER_MARK, MARK_TRANSACTION_ABORT, 0);
	if (flow->state == FLOW_FOLLOWING)
		flow_stop(flow, FLOW_ABORTED, RANGE_IS_INTERRUPTED);
}

void flow_pass_ptwrite(struct flow *flow)
{
	struct block *block = flow->block;
	for (struct loop_guard guard = {0};
	     block->kind >= FIRST_DIRECT_BLOCK && !is_endless(&guard, block);) {
		bool is_ptwrite = block->kind == BLOCK_PTWRITE;
		flow->block = block = pass_direct(flow, block);
		if (is_ptwrite)
			return;
	}
	if (flow->state == FLOW_FOLLOWING)
		flow_lose_at(flow, block);
}

static bool is_filtered_out(const struct flow *flow, const struct block *block)
{
	const struct trace_settings *settings = &flow->chunk->place.recording->trace;
	uint64_t place = block->address + flow->bias;
	if (block->program && !is_kernel_address(place))
		vector_each (segment, &block->program->segments)
			if (block->address - segment->address < segment->size)
				place = block->address - segment->address + segment->offset;
	for (size_t i = 0; i < settings->range_count; i++)
		if (place - settings->ranges[i].start < settings->ranges[i].size)
			return false;
	return settings->range_count;
}

/* Walks to the branch that leaves the traced code. True if that was a direct one. */
static bool leave_by_direct_branch(struct flow *flow, const uint64_t *address, bool may_be_filtered)
{
	for (struct loop_guard guard = {0};
	     flow->block->kind >= FIRST_DIRECT_BLOCK && !is_endless(&guard, flow->block);) {
		flow->block = pass_direct(flow, flow->block);
		if (address ? flow->block->address + flow->bias == *address
			    : may_be_filtered && is_filtered_out(flow, flow->block))
			return true;
	}
	return false;
}

static void pause_from_code(struct flow *flow, const uint64_t *address, bool may_be_filtered)
{
	if (leave_by_direct_branch(flow, address, may_be_filtered)) {
		pause_at(flow, PAUSE_UNTRACED_CODE, 0);
		return;
	}
	struct block *block = flow->block;
	if (block->kind >= BLOCK_UNDECODABLE)
		flow_lose_at(flow, block);
	else if (address && block->kind < BLOCK_RETURN)
		flow->block = pass_conditional_out(flow, block,
						   end_of(flow, block) == *address ? FALL_THROUGH : TAKEN);
	else if (address && block->kind <= BLOCK_RETPOLINE)
		flow_take_target(flow, *address);
	else
		run(flow, block, false);
	if (block->kind != BLOCK_FAR_CALL) {
		pause_at(flow, block->kind == BLOCK_FAR_RETURN ? PAUSE_USER_SPACE : PAUSE_UNTRACED_CODE, 0);
		return;
	}
	uint64_t resume_address = end_of(flow, block);
	flow->block = successor(flow, block, FALL_THROUGH);
	pause_at(flow, PAUSE_SYSCALL, resume_address);
}

void flow_pause(struct flow *flow, const uint64_t *address, bool may_be_filtered)
{
	uint64_t interrupted_at = flow->interrupted_at;
	flow->interrupted_at = 0;
	switch (flow->state) {
	case FLOW_FOLLOWING: pause_from_code(flow, address, may_be_filtered); break;
	case FLOW_INTERRUPTED: /* within the kernel this is no interrupt, but perf's driver turning tracing
				  off */
		if (is_kernel_address(interrupted_at))
			pause_at(flow, PAUSE_UNTRACED_CODE, 0);
		else
			pause_at(flow, PAUSE_INTERRUPT, interrupted_at);
		break;
	case FLOW_ABORTED: pause_at(flow, PAUSE_INTERRUPT, 0); break;
	case FLOW_ADDRESSES_ONLY: pause_at(flow, interrupted_at ? PAUSE_INTERRUPT : PAUSE_SYSCALL, 0); break;
	case FLOW_LOST:
	case FLOW_IN_MISSING_KERNEL:
		emit(flow, TRANSFER_NONE, 0, 0, FUNCTION_NONE);
		flow->state = FLOW_PAUSED;
		break;
	case FLOW_PAUSED:
	case FLOW_IN_GUEST: break;
	}
}
