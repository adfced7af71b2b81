#include "trace/etm/steering.h"

#include "symbols/code.h"
#include "trace/flow_steps.h"

void steering_init(struct steering *steering, struct block_cache *cache, struct chunk *chunk,
		   struct packet_source source)
{
	*steering = (struct steering){.unit = &chunk->place.stream->etm, .is_64_bit = true};
	block_cache_set_view(cache, (struct code_view){.architecture = ARCH_AARCH64});
	flow_init(&steering->flow, cache, chunk, source);
	timekeeper_init(&steering->timekeeper, &steering->flow);
}

static uint64_t address_of(const struct flow *flow)
{
	return flow->block->address + flow->bias;
}

static void start_at(struct steering *steering, uint64_t address)
{
	steering->has_start = true;
	steering->start = address;
}

/* Counts the instructions of a block that ends in a branch whose target the trace will never give. */
static void drop_target(struct steering *steering)
{
	struct flow *flow = &steering->flow;
	if (steering->awaits != AWAITS_NOTHING && flow->state == FLOW_FOLLOWING)
		run(flow, flow->block, false);
	steering->awaits = AWAITS_NOTHING;
}

static void lose(struct steering *steering, enum gap_cause cause)
{
	drop_target(steering);
	if (steering->flow.state == FLOW_PAUSED)
		timekeeper_find_thread(&steering->timekeeper, &steering->flow);
	flow_lose(&steering->flow, cause);
	steering->has_start = steering->seems_filtered = false;
}

/* Code outside an address filter can only call what is traced, or return to it. */
static bool is_called_or_returned_to(const struct block *block)
{
	struct instruction call;
	return block->arrival & (TO_FUNCTION_START | TO_NO_BOUNDS | TO_STUB) ||
	       code_call_ends_at(block->program, block->address, &call);
}

static void start_flow(struct steering *steering)
{
	struct flow *flow = &steering->flow;
	struct timekeeper *keeper = &steering->timekeeper;
	uint64_t address = steering->start;
	steering->has_start = false;
	if (!keeper->settings->traces_user && !is_kernel_address(address))
		return;
	if (flow->state != FLOW_PAUSED && block_cache_find(flow->cache, address)->kind == BLOCK_UNDECODABLE)
		return; /* the gap goes on */
	bool continues = !flow->chunk->place.is_first && !flow->chunk->segments.count;
	timekeeper_resume(keeper, flow);
	keeper->interpolation.has_waited &= !steering->is_time_fresh;
	if (steering->seems_filtered && !is_called_or_returned_to(block_cache_find(flow->cache, address)))
		flow_lose(flow, GAP_LOST);
	steering->seems_filtered = false;
	flow_start(flow, continues ? TRANSFER_SYNC : TRANSFER_RESUME, address);
}

static ALWAYS_INLINE void take_target(struct steering *steering, uint64_t address)
{
	steering->awaits = AWAITS_NOTHING;
	flow_take_target(&steering->flow, address);
}

/* Before a P0 element, if control is not simply at the flow's block. False if it is not known where it is. */
static COLD bool find_position(struct steering *steering)
{
	struct flow *flow = &steering->flow;
	if (steering->awaits == AWAITS_TARGET && steering->return_depth) {
		steering->return_depth--;
		take_target(steering, steering->returns[steering->return_top-- % ETM_RETURN_STACK_SIZE]);
	} else if (steering->awaits != AWAITS_NOTHING) {
		lose(steering, GAP_MISMATCH);
	}
	if (!steering->is_64_bit) {
		if (flow->state != FLOW_LOST)
			lose(steering, GAP_UNSUPPORTED_CODE);
		return false;
	}
	if (steering->has_start)
		start_flow(steering);
	return flow->state == FLOW_FOLLOWING;
}

static ALWAYS_INLINE bool has_position(struct steering *steering)
{
	return likely(steering->flow.state == FLOW_FOLLOWING && steering->awaits == AWAITS_NOTHING &&
		      steering->is_64_bit) ||
	       find_position(steering);
}

static ALWAYS_INLINE bool ends_in_waypoint(const struct steering *steering, const struct block *block)
{
	if (block->branch_size)
		return block->kind != BLOCK_FAR_CALL;
	return block->kind == BLOCK_BARRIER ||
	       (block->kind == BLOCK_WAIT && etm_unit_traces_waits(steering->unit));
}

/* Runs on through the flow's block, as if it ended in no branch. False, after a gap, if it cannot be decoded.
 */
static bool pass_without_atom(struct flow *flow)
{
	struct block *block = flow->block;
	if (block->kind == BLOCK_UNDECODABLE) {
		flow_lose_at(flow, block);
		return false;
	}
	flow->block = block->kind >= FIRST_DIRECT_BLOCK && !block->branch_size
			      ? pass_direct(flow, block)
			      : pass_conditional_out(flow, block, FALL_THROUGH);
	return true;
}

static ALWAYS_INLINE void push_return(struct steering *steering, const struct block *call)
{
	if (likely(!etm_unit_has_return_stack(steering->unit)))
		return;
	steering->returns[++steering->return_top % ETM_RETURN_STACK_SIZE] = end_of(&steering->flow, call);
	steering->return_depth += steering->return_depth < ETM_RETURN_STACK_SIZE;
}

/* The trace says that an unconditional branch was not taken, so this code is not what ran. The trace may fit
 * again after it. */
static COLD void pass_misfit(struct steering *steering)
{
	struct flow *flow = &steering->flow;
	uint64_t next = end_of(flow, flow->block);
	run(flow, flow->block, false);
	lose(steering, GAP_MISMATCH);
	start_at(steering, next);
}

static ALWAYS_INLINE void take_atom(struct steering *steering, size_t way)
{
	struct flow *flow = &steering->flow;
	while (unlikely(!ends_in_waypoint(steering, flow->block)))
		if (!pass_without_atom(flow))
			return;
	struct block *block = flow->block;
	if (block->kind == BLOCK_CONDITIONAL) {
		run(flow, block, way);
		flow->block = successor(flow, block, way);
	} else if (block->kind < BLOCK_RETURN) {
		flow->block = pass_conditional_out(flow, block, way);
	} else if (unlikely(way != TAKEN) && block->branch_size) {
		pass_misfit(steering);
	} else {
		if (block->kind == BLOCK_CALL || block->kind == BLOCK_CALL_NEXT ||
		    block->kind == BLOCK_INDIRECT_CALL)
			push_return(steering, block);
		if (block->kind >= FIRST_DIRECT_BLOCK)
			flow->block = pass_direct(flow, block);
		else
			steering->awaits = AWAITS_TARGET;
	}
}

void steering_take_atoms(struct steering *steering, uint64_t bits, unsigned count)
{
	for (; count && has_position(steering); count--, bits >>= 1)
		take_atom(steering, bits & 1);
}

static void take_address(struct steering *steering, uint64_t address)
{
	struct flow *flow = &steering->flow;
	if (likely(steering->awaits != AWAITS_NOTHING) || flow->state == FLOW_ADDRESSES_ONLY) {
		take_target(steering, address);
		return;
	}
	if (flow->state == FLOW_FOLLOWING && address == address_of(flow))
		return;
	if (flow->state == FLOW_FOLLOWING)
		lose(steering, GAP_MISMATCH);
	start_at(steering, address);
}

/* Runs straight on, past branches only if `skips_branches`, to the block that holds `address` or ends in a
 * system call just before it. False, after a gap, if there is none. */
static bool run_straight_to(struct steering *steering, uint64_t address, bool skips_branches)
{
	enum { FARTHEST = 1 << 20 };
	struct flow *flow = &steering->flow;
	for (uint64_t distance; (distance = address - address_of(flow)) <= FARTHEST;) {
		const struct block *block = flow->block;
		if (!distance || distance < block->size ||
		    (distance == block->size && block->kind == BLOCK_FAR_CALL && !skips_branches))
			return true;
		if (block->branch_size && ends_in_waypoint(steering, block) &&
		    !(skips_branches && block->kind < BLOCK_RETURN))
			break;
		if (!pass_without_atom(flow))
			return false;
	}
	flow_lose_at(flow, flow->block);
	return false;
}

static void take_exception(struct steering *steering, const struct etm_element *exception)
{
	struct flow *flow = &steering->flow;
	uint64_t address = exception->value;
	if (exception->flags & ETM_IS_AT_TARGET || steering->awaits == AWAITS_HANDLER ||
	    (steering->awaits == AWAITS_TARGET && !steering->return_depth))
		take_address(steering, address);
	if (has_position(steering) && run_straight_to(steering, address, false)) {
		bool is_system_call =
			flow->block->kind == BLOCK_FAR_CALL && address == end_of(flow, flow->block);
		if (!is_system_call)
			flow_interrupt(flow, address);
	}
	steering->is_time_fresh = false;
	steering->is_at_exception = true;
	if (!steering->timekeeper.settings->traces_kernel)
		flow_pause(flow, NULL, false);
	else if (flow->state == FLOW_FOLLOWING || flow->state == FLOW_INTERRUPTED)
		steering->awaits = AWAITS_HANDLER;
}

static void take_source_address(struct steering *steering, uint64_t address)
{
	if (!has_position(steering) || !run_straight_to(steering, address, true))
		start_at(steering, address);
	steering_take_atoms(steering, TAKEN, 1);
}

static void take_q(struct steering *steering, const struct etm_element *element)
{
	has_position(steering);
	if (steering->flow.state != FLOW_PAUSED)
		steering->flow.instructions += element->instructions;
	lose(steering, GAP_LOST);
	start_at(steering, element->value);
}

/* Whether the last thing to run was a branch to another function. */
static bool has_just_left_function(const struct flow *flow)
{
	if (flow->block->kind == BLOCK_UNDECODABLE)
		return true;
	const struct transfer *last = flow->next - 1;
	return flow_transfer_count(flow) > flow->segment_start && last->kind <= TRANSFER_JUMP &&
	       (last->kind == TRANSFER_CALL
			? flow->block->arrival & (TO_FUNCTION_START | TO_NO_BOUNDS | TO_STUB)
			: last->address == address_of(flow));
}

/* Tracing went off at some time since the last element. Unless control was leaving the traced code, a part of
 * the run is missing, as between the windows of a strobed trace. */
static void take_interruption(struct steering *steering, bool is_expected)
{
	struct flow *flow = &steering->flow;
	const struct trace_settings *settings = steering->timekeeper.settings;
	bool is_at_branch = steering->awaits == AWAITS_TARGET && flow->block->kind != BLOCK_FAR_RETURN;
	bool may_be_by_design = is_expected || settings->etm.may_be_filtered;
	steering->has_start = steering->is_time_fresh = steering->is_at_exception = false;
	steering->return_depth = 0;
	if (flow->state != FLOW_FOLLOWING ||
	    (steering->awaits != AWAITS_NOTHING && (!is_at_branch || may_be_by_design))) {
		steering->seems_filtered |= is_at_branch;
		steering->awaits = AWAITS_NOTHING;
		flow_pause(flow, NULL, false);
	} else if (!is_at_branch && !settings->traces_user && !is_kernel_address(address_of(flow))) {
		flow_pause_here(flow, PAUSE_USER_SPACE);
	} else if (is_expected || (settings->etm.may_be_filtered && has_just_left_function(flow))) {
		steering->seems_filtered = !is_expected;
		flow_pause_here(flow, PAUSE_UNTRACED_CODE);
	} else {
		lose(steering, GAP_LOST);
	}
}

/* perf's driver stops the unit at a context switch. A sync point shows that it was set up anew, which
 * strobing does not do. */
static bool was_stopped_by_driver(const struct steering *steering)
{
	return steering->synced_at == steering->flow.instructions &&
	       is_kernel_address(address_of(&steering->flow));
}

static void take_trace_info(struct steering *steering)
{
	steering->return_depth = 0;
	steering->synced_at = steering->flow.instructions;
}

static void take_context(struct steering *steering, const struct etm_element *context)
{
	const struct chunk_place *place = steering->timekeeper.place;
	steering->is_64_bit = context->flags & ETM_IS_64_BIT;
	/* Only a CPU's buffer holds several threads. */
	if (context->flags & ETM_HAS_THREAD && place->stream->cpu >= 0)
		timekeeper_name_thread(&steering->timekeeper, &steering->flow, (int32_t)context->value);
}

static void take_timestamp(struct steering *steering, uint64_t stamp)
{
	struct timekeeper *keeper = &steering->timekeeper;
	struct flow *flow = &steering->flow;
	if (!keeper->settings->has_time || !stamp)
		return;
	uint64_t time = tsc_to_nanoseconds(&keeper->settings->conversion, stamp);
	/* The block before an awaited target has run, though the flow has not counted it yet. */
	uint64_t ahead = steering->awaits == AWAITS_NOTHING ? 0 : flow->block->instructions;
	if (steering->is_at_exception) /* the stamp is the exception's, so no time before it was a pause */
		interpolation_anchor(
			&keeper->interpolation, flow->chunk->transfers.at, flow_transfer_count(flow),
			(struct anchor){time, flow->instructions + ahead, keeper->cycles}, false);
	timekeeper_set_time(keeper, flow, time, ahead);
	steering->is_time_fresh = !steering->is_at_exception;
	steering->is_at_exception = false;
}

static void mark(struct steering *steering, enum mark_kind kind)
{
	if (steering->flow.state == FLOW_FOLLOWING)
		flow_add_transfer(&steering->flow, TRANSFER_MARK, kind, 0);
}

static void take_abort(struct steering *steering)
{
	if (steering->flow.state != FLOW_FOLLOWING)
		return;
	drop_target(steering);
	flow_abort(&steering->flow, address_of(&steering->flow), false);
	steering->awaits = AWAITS_HANDLER;
}

void steering_take(struct steering *steering, const struct etm_element *element)
{
	switch ((enum etm_kind)element->kind) {
	case ETM_ATOMS: steering_take_atoms(steering, element->value, element->count); break;
	case ETM_ADDRESS: take_address(steering, element->value); break;
	case ETM_EXCEPTION: take_exception(steering, element); break;
	case ETM_SOURCE_ADDRESS: take_source_address(steering, element->value); break;
	case ETM_Q: take_q(steering, element); break;
	case ETM_UNSEEN: break;
	case ETM_CONTEXT: take_context(steering, element); break;
	case ETM_TRACE_INFO: take_trace_info(steering); break;
	case ETM_TRACE_ON: take_interruption(steering, was_stopped_by_driver(steering)); break;
	case ETM_TIMESTAMP: take_timestamp(steering, element->value); break;
	case ETM_CYCLES: steering->timekeeper.cycles += element->value; break;
	case ETM_TRANSACTION_BEGIN: mark(steering, MARK_TRANSACTION_BEGIN); break;
	case ETM_TRANSACTION_COMMIT: mark(steering, MARK_TRANSACTION_COMMIT); break;
	case ETM_TRANSACTION_ABORT: take_abort(steering); break;
	case ETM_OVERFLOW: lose(steering, GAP_OVERFLOW); break;
	case ETM_DISCARD: take_interruption(steering, true); break;
	case ETM_DAMAGE: lose(steering, GAP_MISMATCH); break;
	}
}

void steering_end_chunk(struct steering *steering)
{
	if (steering->flow.state != FLOW_PAUSED)
		flow_add_transfer(&steering->flow, TRANSFER_NONE, 0, 0);
}

void steering_end_stream(struct steering *steering)
{
	const struct flow *flow = &steering->flow;
	enum stream_ending ending = steering->timekeeper.place->stream->ending;
	if (ending == STREAM_ENDS_IN_LOSS)
		lose(steering, GAP_LOST);
	else /* in the kernel, it is perf's driver that turns tracing off */
		take_interruption(steering,
				  ending == STREAM_ENDS_IN_HOLE || is_kernel_address(address_of(flow)));
	steering_end_chunk(steering);
}
