/* The steps of flow.c for the cases that make up nearly all of a trace: blocks that are linked already, and
 * ordinary branches, calls and returns. They work on a copy of the flow's position that stays in registers,
 * and call nothing. A step that meets anything else returns false, and flow.c takes the same packet from
 * wherever the step had got to. */
#pragma once

#include "trace/flow_steps.h"

enum {
	MOST_DIRECT_STEPS = 15, /* in a row; flow.c takes longer runs, and notices endless ones */
	ROOM_FOR_A_PACKET = 2 * 64 * (MOST_DIRECT_STEPS + 1), /* in transfers, with those of code */
};

struct position {
	struct flow *flow;
	struct block *block;
	uint64_t bias, instructions;
	struct transfer *next;
	size_t top, bottom; /* of the return stack */

	/* If code is reported, the range that starts at `first` is open until `block` is reached by a branch.
	 * Its transfer is at `next`. */
	bool reports_code;
	const struct block *first;
};

static ALWAYS_INLINE struct position position_load(struct flow *flow, bool reports_code)
{
	const struct return_stack *returns = &flow->returns;
	bool is_open = reports_code && flow->state == FLOW_FOLLOWING &&
		       flow->block->kind != BLOCK_UNDECODABLE && continues_code(flow, flow->block);
	return (struct position){flow,
				 flow->block,
				 flow->bias,
				 flow->instructions,
				 flow->next - is_open,
				 returns->top,
				 returns->top - returns->depth,
				 reports_code,
				 is_open ? flow->next[-1].first_block : flow->block};
}

static ALWAYS_INLINE bool has_open_range(const struct position *position)
{
	return position->reports_code && position->first != position->block;
}

static ALWAYS_INLINE void position_store(const struct position *position)
{
	struct flow *flow = position->flow;
	flow->block = position->block;
	flow->bias = position->bias;
	flow->instructions = position->instructions;
	flow->next = position->next + has_open_range(position);
	if (position->reports_code)
		flow->code_end = has_open_range(position) ? block_detail(position->block)->code.at : NULL;
	flow->returns.top = position->top;
	flow->returns.depth = position->top - position->bottom;
}

/* The steps do not check for room themselves. */
static ALWAYS_INLINE bool position_has_room(const struct position *position)
{
	return position->flow->limit - position->next >= ROOM_FOR_A_PACKET;
}

static ALWAYS_INLINE struct block *linked(const struct block *block, size_t way)
{
	return atomic_load_explicit(&block->next[way], memory_order_acquire);
}

/* Each block writes the whole transfer of its range, and a taken branch moves on to the next transfer. So
 * nothing depends on a branch bit that the CPU would have to predict. */
static ALWAYS_INLINE void put_code(struct position *position, bool branches)
{
	struct transfer *transfer = position->next;
	transfer->time = position->instructions;
	transfer->instructions = transfer->cycles = 0;
	transfer->first_block = position->first;
	transfer->kind = TRANSFER_CODE;
	transfer->detail = branches;
	position->next += branches;
	const struct block *const firsts[] = {position->first, position->block};
	position->first = firsts[branches];
}

/* Runs the block, and returns it. */
static ALWAYS_INLINE struct block *step_to(struct position *position, struct block *next, bool branches)
{
	struct block *block = position->block;
	position->instructions += block->instructions;
	position->block = next;
	if (position->reports_code)
		put_code(position, branches);
	return block;
}

/* Field by field: gcc would build a whole struct on the stack first, and stall reading it back. */
static ALWAYS_INLINE void put_transfer(struct position *position, enum transfer_kind kind, unsigned flags,
				       uint64_t address)
{
	position->next += has_open_range(position);
	position->first = position->block;
	struct transfer *transfer = position->next++;
	transfer->time = position->instructions;
	transfer->instructions = transfer->cycles = 0;
	transfer->address = address + position->bias;
	transfer->function = position->block->function;
	transfer->kind = (uint8_t)kind;
	transfer->flags = (uint8_t)(flags | position->block->arrival);
	transfer->detail = 0;
}

static ALWAYS_INLINE void step_call(struct position *position, struct block *callee)
{
	struct block *call = step_to(position, callee, true);
	position->flow->returns.entries[++position->top % RETURN_STACK_SIZE] =
		(struct pending_return){call, position->bias};
	position->bottom += position->top - position->bottom > RETURN_STACK_SIZE;
	put_transfer(position, TRANSFER_CALL, BY_CALL_INSTRUCTION, call->address + call->size);
}

static ALWAYS_INLINE void step_return(struct position *position, struct block *target, uint64_t bias)
{
	step_to(position, target, true);
	position->bias = bias;
	put_transfer(position, TRANSFER_RETURN, BY_RETURN_INSTRUCTION, target->address);
}

static ALWAYS_INLINE void step_jump(struct position *position, struct block *to, unsigned flags,
				    bool branches)
{
	const struct block *from = step_to(position, to, branches);
	if (!is_same_function(from, to) && !(to->arrival & TO_STUB) &&
	    !see_through_stub(position->flow, position->next, from, to))
		put_transfer(position, TRANSFER_JUMP, flags, to->address);
}

/* Runs on to the first block that needs a packet. */
static ALWAYS_INLINE bool step_directly(struct position *position)
{
	for (unsigned left = MOST_DIRECT_STEPS; position->block->kind >= FIRST_DIRECT_BLOCK; left--) {
		struct block *next = linked(position->block, TAKEN);
		if (unlikely(!next || !left))
			return false;
		if (position->block->kind == BLOCK_JUMP)
			step_to(position, next, position->block->branch_size);
		else if (likely(position->block->kind == BLOCK_CALL))
			step_call(position, next);
		else if (position->block->kind == BLOCK_JUMP_OUT)
			step_jump(position, next, BY_DIRECT_JUMP, position->block->branch_size);
		else
			return false;
	}
	return true;
}

static ALWAYS_INLINE bool step_by_compressed_return(struct position *position)
{
	const struct pending_return *pending =
		&position->flow->returns.entries[position->top % RETURN_STACK_SIZE];
	struct block *target = position->top == position->bottom ? NULL : linked(pending->call, FALL_THROUGH);
	if (unlikely(!target))
		return false;
	position->top--;
	step_return(position, target, pending->bias);
	return true;
}

/* Takes one branch bit. */
static ALWAYS_INLINE bool step_by_bit(struct position *position, size_t way)
{
	if (unlikely(position->block->kind != BLOCK_CONDITIONAL)) {
		if (!step_directly(position))
			return false;
		if (position->block->kind == BLOCK_RETURN)
			return way == TAKEN && step_by_compressed_return(position);
		if (position->block->kind != BLOCK_CONDITIONAL) {
			struct block *next = linked(position->block, way);
			if (position->block->kind != BLOCK_CONDITIONAL_OUT || !next)
				return false;
			step_jump(position, next, BY_DIRECT_JUMP, way);
			return true;
		}
	}
	struct block *next = linked(position->block, way);
	if (unlikely(!next))
		return false;
	step_to(position, next, way);
	return true;
}

/* Returns the bits that it could not take. */
static ALWAYS_INLINE branch_bits step_by_bits(struct position *position, branch_bits bits)
{
	do {
		if (unlikely(!step_by_bit(position, bits >> 63)))
			break;
		bits <<= 1;
	} while (bits != NO_BRANCH_BITS);
	return bits;
}

/* The same, through the cache of runs for as long as there are enough bits. */
static ALWAYS_INLINE branch_bits step_by_runs(struct position *position, struct run_cache *cache,
					      branch_bits bits)
{
	while (bits << RUN_BITS) {
		const struct cached_run *run =
			run_cache_get(cache, position->block, (uint8_t)(bits >> (64 - RUN_BITS)));
		position->block = run->to;
		position->instructions += run->instructions;
		if (likely(run->bits_taken == RUN_BITS)) {
			bits <<= RUN_BITS;
			continue;
		}
		bits <<= run->bits_taken;
		if (unlikely(!step_by_bit(position, bits >> 63)))
			return bits;
		bits <<= 1;
	}
	return bits == NO_BRANCH_BITS ? bits : step_by_bits(position, bits);
}

/* Takes the target of an indirect branch. */
static ALWAYS_INLINE bool step_to_target(struct position *position, uint64_t address)
{
	struct block *target = block_cache_recent(position->flow->cache, address);
	if (unlikely(!target || !step_directly(position)))
		return false;
	uint64_t bias = address - target->address;
	if (position->block->kind == BLOCK_INDIRECT_JUMP && likely(!position->flow->loaded_stack)) {
		position->bias = bias;
		step_jump(position, target, 0, true);
	} else if (position->block->kind == BLOCK_INDIRECT_CALL) {
		step_call(position, target);
		position->bias = bias;
	} else if (position->block->kind == BLOCK_RETURN) {
		position->top -= position->top != position->bottom;
		step_return(position, target, bias);
	} else {
		return false;
	}
	return true;
}
