#include "trace/flow_steps.h"

void flow_make_room(struct flow *flow, size_t count)
{
	enum { STEP = 4096 };
	struct chunk *chunk = flow->chunk;
	chunk->transfers.count = count;
	vector_reserve(&chunk->transfers, STEP);
	flow->next = chunk->transfers.at + count;
	flow->limit = chunk->transfers.at + chunk->transfers.capacity;
}

void flow_init(struct flow *flow, struct block_cache *cache, struct chunk *chunk, struct packet_source source)
{
	const struct decode_options *options = &cache->graph->options;
	*flow = (struct flow){
		.block = &cache->graph->nowhere,
		.cache = cache,
		.chunk = chunk,
		.state = FLOW_PAUSED,
		.source = source,
		.wants_detail = chunk->wants_ranges || options->reports_code || options->shows_inlined,
		.walks_no_code = options->is_quick || !chunk->place.recording->trace.has_conditionals,
		.returns_lost_by = GAP_MISMATCH};
	chunk->mismatch.block = NULL;
	flow_make_room(flow, 0);
	chunk->ranges.count = 0;
	vector_reserve(&chunk->ranges, 1);
	chunk->ranges.at[0].first = NULL;
}

struct block *flow_first_successor(struct flow *flow, struct block *block, size_t way)
{
	struct block *next = block_cache_link(flow->cache, block, way);
	return next ? next : go_to(flow, block_successor(block, way) + flow->bias);
}

struct block *flow_pass_rare_direct(struct flow *flow, struct block *block)
{
	/* A call to the next instruction is a real one if a function starts there. */
	if (block->kind == BLOCK_CALL_NEXT && successor(flow, block, TAKEN)->arrival & TO_FUNCTION_START)
		return emit_call(flow, end_of(flow, block), successor(flow, block, TAKEN));
	if (block->kind == BLOCK_HIDDEN_CALL) {
		return_stack_push(&flow->returns, block, flow->bias);
		emit(flow, TRANSFER_CALL, TO_STUB | BY_CALL_INSTRUCTION, end_of(flow, block),
		     block->function);
		return successor(flow, block, TAKEN);
	}
	bool is_thunk_call = block->kind == BLOCK_THUNK_CALL || block->kind == BLOCK_RETPOLINE_CALL;
	if (is_thunk_call)
		return_stack_push(&flow->returns, block, flow->bias);
	if (is_thunk_call || block->kind == BLOCK_CALL_NEXT)
		emit(flow, TRANSFER_NONE, BY_CALL_INSTRUCTION, 0, block->function);
	if (block->kind == BLOCK_STACK_LOAD) {
		emit(flow, TRANSFER_STACK_LOAD, 0, 0, block->function);
		flow->loaded_stack = true;
	}
	struct block *next = successor(flow, block, TAKEN);
	emit_jump(flow, block, next, BY_DIRECT_JUMP);
	if (block->kind == BLOCK_THREAD_SWITCH) {
		flow->block = next;
		flow->notify(flow->listener, flow, FLOW_SWITCHES_THREADS);
	}
	return next;
}

/* A return to where its call would suggest takes one bit in the trace. NULL, after a gap, if there was no
 * such call. */
static ALWAYS_INLINE struct block *pass_compressed_return(struct flow *flow, struct block *block, size_t way)
{
	const struct pending_return *pending = return_stack_pop(&flow->returns);
	if (unlikely(!pending || way != TAKEN)) {
		flow->block = block;
		flow_lose(flow, pending ? GAP_MISMATCH : flow->returns_lost_by);
		return NULL;
	}
	run(flow, block, true);
	flow->bias = pending->bias;
	struct block *next = successor(flow, pending->call, FALL_THROUGH);
	emit_arrival(flow, TRANSFER_RETURN, BY_RETURN_INSTRUCTION, next);
	return next;
}

/* It indexes by each bit and never branches on it, which the CPU could not predict. */
static ALWAYS_INLINE struct block *pass_conditionals(struct flow *flow, struct block *block,
						     branch_bits *bits)
{
	uint64_t instructions = flow->instructions;
	for (; block->kind == BLOCK_CONDITIONAL && *bits != NO_BRANCH_BITS; *bits <<= 1) {
		instructions += block->instructions;
		block = successor(flow, block, *bits >> 63);
	}
	flow->instructions = instructions;
	return block;
}

static ALWAYS_INLINE struct block *pass_conditionals_in_ranges(struct flow *flow, struct block *block,
							       branch_bits *bits)
{
	for (; block->kind == BLOCK_CONDITIONAL && *bits != NO_BRANCH_BITS; *bits <<= 1) {
		flow->instructions += block->instructions;
		add_to_range(flow, block, *bits >> 63, RANGE_ENDS_IN_BRANCH);
		block = successor(flow, block, *bits >> 63);
	}
	return block;
}

static ALWAYS_INLINE struct block *pass_conditionals_in_detail(struct flow *flow, struct block *block,
							       branch_bits *bits)
{
	const struct decode_options *options = &flow->cache->graph->options;
	if (!options->reports_code && !options->shows_inlined)
		return pass_conditionals_in_ranges(flow, block, bits);
	for (; block->kind == BLOCK_CONDITIONAL && *bits != NO_BRANCH_BITS; *bits <<= 1) {
		run(flow, block, *bits >> 63);
		block = successor(flow, block, *bits >> 63);
	}
	return block;
}

static COLD struct block *pass_payload_bit(struct flow *flow, struct block *block, size_t way)
{
	struct block *next = pass_conditional_out(flow, block, way);
	emit(flow, TRANSFER_PAYLOAD_BIT, 0, way, block->function)->detail =
		block->kind == BLOCK_FIRST_PAYLOAD_BIT;
	return next;
}

branch_bits flow_take_branches(struct flow *flow, branch_bits bits)
{
	struct block *block = flow->block;
	while (bits != NO_BRANCH_BITS) {
		block = unlikely(flow->wants_detail) ? pass_conditionals_in_detail(flow, block, &bits)
						     : pass_conditionals(flow, block, &bits);
		if (bits == NO_BRANCH_BITS)
			break;

		block = pass_all_direct(flow, block);
		if (block->kind == BLOCK_CONDITIONAL)
			continue;
		if (block->kind == BLOCK_RETURN || block->kind == BLOCK_RETPOLINE) {
			block = pass_compressed_return(flow, block, bits >> 63);
			if (unlikely(!block))
				return NO_BRANCH_BITS;
		} else if (block->kind == BLOCK_CONDITIONAL_OUT) {
			block = pass_conditional_out(flow, block, bits >> 63);
		} else if (block->kind < BLOCK_RETURN) {
			block = pass_payload_bit(flow, block, bits >> 63);
		} else if (block->kind < BLOCK_UNDECODABLE) {
			break;
		} else {
			flow_lose_at(flow, block);
			return NO_BRANCH_BITS;
		}
		bits <<= 1;
	}
	flow->block = block;
	return bits;
}

static void take_return(struct flow *flow, struct block *block, uint64_t address)
{
	run(flow, block, true);
	const struct pending_return *pending = return_stack_pop(&flow->returns);
	flow->block = go_to(flow, address);
	if (block->kind == BLOCK_RETPOLINE || ends_retpoline(block, pending, flow->block)) {
		emit_jump(flow, block, flow->block, 0);
		emit(flow, TRANSFER_NONE, BY_RETURN_INSTRUCTION, 0, flow->block->function);
	} else {
		emit_arrival(flow, TRANSFER_RETURN, BY_RETURN_INSTRUCTION, flow->block);
	}
}

void flow_take_target(struct flow *flow, uint64_t address)
{
	struct block *block = pass_all_direct(flow, flow->block);
	if (block->kind == BLOCK_INDIRECT_JUMP) {
		run(flow, block, true);
		flow->block = go_to(flow, address);
		emit_jump(flow, block, flow->block, 0);
	} else if (block->kind == BLOCK_INDIRECT_CALL) {
		uint64_t return_address = end_of(flow, block);
		run(flow, block, true);
		return_stack_push(&flow->returns, block, flow->bias);
		flow->block = emit_call(flow, return_address, go_to(flow, address));
	} else if (block->kind == BLOCK_RETURN || block->kind == BLOCK_RETPOLINE) {
		take_return(flow, block, address);
	} else {
		flow_take_rare_target(flow, block, address);
	}
}
