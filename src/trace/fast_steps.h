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

/* What is written down besides the transfers. */
enum step_detail { STEPS_PLAIN, STEPS_WITH_CODE, STEPS_WITH_COUNTS, STEPS_WITH_RANGES, STEPS_WITH_INLINED };

struct position {
	struct flow *flow;
	struct block *block;
	uint64_t bias, instructions;
	struct transfer *next;
	size_t top, bottom; /* of the return stack */
	enum step_detail detail;

	/* If code is reported, the range that starts at `first` is open until `block` is reached by a branch.
	 * Its transfer is at `next`. */
	const struct block *first;

	struct branch_range *range;	  /* the one that is being followed, of which `first` is set */
	const struct transfer *transfers; /* the chunk's */

	logged_block *logged; /* the end of the block counter's log */
	const struct block *unreported;
	bool reports_all;
};

/* Makes room for a packet at least. */
static ALWAYS_INLINE struct position position_load(struct flow *flow, enum step_detail detail)
{
	struct chunk *chunk = flow->chunk;
	if (flow->limit - flow->next < ROOM_FOR_A_PACKET)
		flow_make_room(flow, flow_transfer_count(flow));
	if (detail == STEPS_WITH_RANGES)
		vector_reserve(&chunk->ranges, ROOM_FOR_A_PACKET);
	struct block_counter *counter = &flow->cache->counter;
	if (detail == STEPS_WITH_COUNTS)
		vector_reserve(&counter->log, ROOM_FOR_A_PACKET);
	struct branch_range *range = chunk->ranges.at + chunk->ranges.count;
	if (detail == STEPS_WITH_RANGES && !range->first)
		range->first = flow->block;
	const struct return_stack *returns = &flow->returns;
	bool is_open = detail == STEPS_WITH_CODE && flow->state == FLOW_FOLLOWING &&
		       flow->block->kind != BLOCK_UNDECODABLE && continues_code(flow, flow->block);
	return (struct position){flow,
				 flow->block,
				 flow->bias,
				 flow->instructions,
				 flow->next - is_open,
				 returns->top,
				 returns->top - returns->depth,
				 detail,
				 is_open ? flow->next[-1].first_block : flow->block,
				 range,
				 chunk->transfers.at,
				 detail == STEPS_WITH_COUNTS ? counter->log.at + counter->log.count : NULL,
				 flow->unreported,
				 flow->cache->graph->options.reports_all};
}

static ALWAYS_INLINE bool has_open_range(const struct position *position)
{
	return position->detail == STEPS_WITH_CODE && position->first != position->block;
}

static ALWAYS_INLINE void position_store(const struct position *position)
{
	struct flow *flow = position->flow;
	flow->block = position->block;
	flow->bias = position->bias;
	flow->instructions = position->instructions;
	flow->next = position->next + has_open_range(position);
	if (position->detail == STEPS_WITH_CODE)
		flow->code_end = has_open_range(position) ? block_detail(position->block)->code.at : NULL;
	if (position->detail == STEPS_WITH_COUNTS) {
		flow->cache->counter.log.count = (size_t)(position->logged - flow->cache->counter.log.at);
		flow->unreported = position->unreported;
	}
	if (position->detail == STEPS_WITH_RANGES) {
		flow->chunk->ranges.count = (size_t)(position->range - flow->chunk->ranges.at);
		if (position->range->first == position->block)
			position->range->first = NULL;
	}
	flow->returns.top = position->top;
	flow->returns.depth = position->top - position->bottom;
}

/* The steps do not check for room themselves. */
static ALWAYS_INLINE bool position_has_room(const struct position *position)
{
	const struct chunk *chunk = position->flow->chunk;
	const struct block_counter *counter = &position->flow->cache->counter;
	return position->flow->limit - position->next >= ROOM_FOR_A_PACKET &&
	       (position->detail != STEPS_WITH_COUNTS ||
		counter->log.at + counter->log.capacity - position->logged >= ROOM_FOR_A_PACKET) &&
	       (position->detail != STEPS_WITH_RANGES ||
		chunk->ranges.at + chunk->ranges.capacity - position->range >= ROOM_FOR_A_PACKET);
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
	transfer->function = FUNCTION_NONE;
	transfer->kind = TRANSFER_CODE;
	transfer->detail = branches;
	position->next += branches;
	const struct block *const firsts[] = {position->first, position->block};
	position->first = firsts[branches];
}

/* Likewise, each block ends the branch range and starts the next, and only a taken branch moves on to that.
 */
static ALWAYS_INLINE void put_range(struct position *position, const struct block *block, bool branches)
{
	struct branch_range *range = position->range;
	range->last = block;
	range->bias = position->bias;
	range->instructions = (uint32_t)position->instructions;
	range->transfer_count = (uint32_t)(position->next - position->transfers) & 0xfffffff;
	range->ending = RANGE_ENDS_IN_BRANCH;
	range->exit = RANGE_HAS_NO_EXIT;
	range[1].first = position->block;
	position->range += branches;
}

static ALWAYS_INLINE void put_block(struct position *position, const struct block *block, uint64_t end)
{
	struct transfer *transfer = position->next++;
	transfer->time = end;
	transfer->instructions = transfer->cycles = 0;
	transfer->code = counted_block_of(block)->range;
	transfer->function = FUNCTION_NONE;
	transfer->kind = TRANSFER_CODE;
	transfer->flags = transfer->detail = 0;
}

/* As run_counted() in flow_detail.c, once the block has run. */
static ALWAYS_INLINE void count_block(struct position *position, const struct block *block, bool branches)
{
	const struct block *before = position->unreported;
	*position->logged++ = log_entry(block, branches);
	position->unreported = block;
	if (likely(!(block->arrival & TO_STUB) && !position->reports_all))
		return;
	if (before)
		put_block(position, before, position->instructions - block->instructions);
	put_block(position, block, position->instructions);
	position->unreported = NULL;
}

static ALWAYS_INLINE void put_inlined(struct position *position, const struct block *block)
{
	struct transfer *transfer = position->next++;
	transfer->time = position->instructions;
	transfer->instructions = transfer->cycles = 0;
	transfer->inlined = block_detail(block)->inlined;
	transfer->function = block->function;
	transfer->kind = TRANSFER_INLINED;
	transfer->flags = transfer->detail = 0;
}

/* Runs the block, and returns it. */
static ALWAYS_INLINE struct block *step_to(struct position *position, struct block *next, bool branches)
{
	struct block *block = position->block;
	if (position->detail == STEPS_WITH_INLINED && changes_inlined(position->flow, position->next, block))
		put_inlined(position, block);
	position->instructions += block->instructions;
	position->block = next;
	if (position->detail == STEPS_WITH_CODE)
		put_code(position, branches);
	else if (position->detail == STEPS_WITH_COUNTS)
		count_block(position, block, branches);
	else if (position->detail == STEPS_WITH_RANGES)
		put_range(position, block, branches);
	return block;
}

/* Field by field: gcc would build a whole struct on the stack first, and stall reading it back. */
static ALWAYS_INLINE void put_transfer(struct position *position, enum transfer_kind kind, unsigned flags,
				       uint64_t address)
{
	if (position->detail == STEPS_WITH_COUNTS && kind != TRANSFER_RETURN && position->unreported)
		put_block(position, position->unreported, position->instructions);
	position->unreported = NULL;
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

static ALWAYS_INLINE void step_jump(struct position *position, struct block *to, uint64_t bias,
				    unsigned flags, bool branches)
{
	const struct block *from = step_to(position, to, branches);
	position->bias = bias;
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
			step_jump(position, next, position->bias, BY_DIRECT_JUMP,
				  position->block->branch_size);
		else
			return false;
	}
	return true;
}

/* NULL if the return stack is empty. */
static ALWAYS_INLINE const struct pending_return *last_call(const struct position *position)
{
	return position->top == position->bottom
		       ? NULL
		       : &position->flow->returns.entries[position->top % RETURN_STACK_SIZE];
}

static ALWAYS_INLINE bool step_by_compressed_return(struct position *position)
{
	const struct pending_return *pending = last_call(position);
	struct block *target = pending ? linked(pending->call, FALL_THROUGH) : NULL;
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
			step_jump(position, next, position->bias, BY_DIRECT_JUMP, way);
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
		step_jump(position, target, bias, 0, true);
	} else if (position->block->kind == BLOCK_INDIRECT_CALL) {
		step_call(position, target);
		position->bias = bias;
	} else if (position->block->kind == BLOCK_RETURN &&
		   !ends_retpoline(position->block, last_call(position), target)) {
		position->top -= position->top != position->bottom;
		step_return(position, target, bias);
	} else {
		return false;
	}
	return true;
}
