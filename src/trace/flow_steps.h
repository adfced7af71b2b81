/* The small steps that the flow's files are made of. They are inlined, since they run for every block. */
#pragma once

#include "trace/flow.h"

/* A loop of direct branches needs no packets, so a walk through damaged code could go round it for ever. This
 * notices within three laps, by Brent's method. All zeros to begin with. */
struct loop_guard {
	const struct block *seen;
	unsigned steps;
};

static ALWAYS_INLINE bool is_endless(struct loop_guard *guard, const struct block *block)
{
	enum { MOST_STEPS = 100000 };
	if (unlikely(block == guard->seen) || unlikely(++guard->steps > MOST_STEPS))
		return true;
	if (!(guard->steps & (guard->steps - 1)))
		guard->seen = block;
	return false;
}

COLD void flow_make_room(struct flow *, size_t count);
COLD struct block *flow_first_successor(struct flow *, struct block *, size_t way);
struct block *flow_pass_rare_direct(struct flow *, struct block *);

/* Leaves the flow without a position. */
void flow_stop(struct flow *, enum flow_state, enum range_exit);

/* Starts a gap, because the block is missing or cannot do what the trace says it did. */
COLD void flow_lose_at(struct flow *, struct block *);

/* Takes a target that is not that of an ordinary indirect branch or return. */
COLD void flow_take_rare_target(struct flow *, struct block *, uint64_t address);

/* Runs the first `count` of the block's instructions, and writes down the detail that is wanted. */
void flow_run_in_detail(struct flow *, const struct block *, unsigned count, bool branches);

/* Where blocks are counted, the last one says where a transfer of that kind came from. */
void flow_report_last_block(struct flow *, enum transfer_kind);

static ALWAYS_INLINE struct transfer *emit(struct flow *flow, enum transfer_kind kind, unsigned flags,
					   uint64_t address, function_id function)
{
	if (unlikely(flow->unreported))
		flow_report_last_block(flow, kind);
	if (unlikely(flow->next == flow->limit))
		flow_make_room(flow, flow_transfer_count(flow));
	struct transfer *transfer = flow->next++;
	*transfer = (struct transfer){.time = flow->instructions,
				      .address = address,
				      .function = function,
				      .kind = (uint8_t)kind,
				      .flags = (uint8_t)flags};
	return transfer;
}

static ALWAYS_INLINE struct transfer *emit_arrival(struct flow *flow, enum transfer_kind kind, unsigned flags,
						   const struct block *target)
{
	return emit(flow, kind, flags | target->arrival, target->address + flow->bias, target->function);
}

/* The branch range that is being followed is kept in the spare element after the chunk's finished ones. */
static ALWAYS_INLINE void add_to_range(struct flow *flow, const struct block *block, bool ends,
				       enum range_ending ending)
{
	struct chunk *chunk = flow->chunk;
	vector_reserve(&chunk->ranges, 2);
	struct branch_range *range = chunk->ranges.at + chunk->ranges.count;
	range[0] = (struct branch_range){
		range->first ? range->first : block,   block,	  flow->bias, (uint32_t)flow->instructions,
		flow_transfer_count(flow) & 0xfffffff, ending & 3};
	range[1].first = NULL;
	chunk->ranges.count += ends;
}

/* Whether the block goes straight on from the last transfer's range. One that has its time is closed. */
static ALWAYS_INLINE bool continues_code(const struct flow *flow, const struct block *block)
{
	return flow->code_end == block_detail(block)->code.at && flow->next[-1].kind == TRANSFER_CODE &&
	       !flow->next[-1].instructions;
}

/* Whether the block needs a TRANSFER_INLINED: it does unless the transfer before `next` left just its inlined
 * functions open. */
static ALWAYS_INLINE bool changes_inlined(const struct flow *flow, const struct transfer *next,
					  const struct block *block)
{
	const function_id *wanted = block_detail(block)->inlined;
	if (!block_detail(block)->follows_inlined)
		return false;
	if (next == flow->chunk->transfers.at + flow->segment_start)
		return true;
	if (next[-1].kind != TRANSFER_INLINED)
		return next[-1].kind != TRANSFER_CALL || *wanted;
	size_t i = 0;
	while (wanted[i] && wanted[i] == next[-1].inlined[i])
		i++;
	return wanted[i] != next[-1].inlined[i];
}

static ALWAYS_INLINE void run(struct flow *flow, const struct block *block, bool branches)
{
	if (unlikely(flow->wants_detail))
		flow_run_in_detail(flow, block, block->instructions, branches);
	else
		flow->instructions += block->instructions;
}

static ALWAYS_INLINE struct block *go_to(struct flow *flow, uint64_t address)
{
	struct block *block = block_cache_find(flow->cache, address);
	flow->bias = address - block->address;
	return block;
}

static ALWAYS_INLINE struct block *successor(struct flow *flow, struct block *block, size_t way)
{
	struct block *next = atomic_load_explicit(&block->next[way], memory_order_acquire);
	return likely(next) ? next : flow_first_successor(flow, block, way);
}

static ALWAYS_INLINE uint64_t end_of(const struct flow *flow, const struct block *block)
{
	return block->address + block->size + flow->bias;
}

static ALWAYS_INLINE bool is_same_function(const struct block *a, const struct block *b)
{
	return a->function == b->function || a->arrival & b->arrival & TO_NO_BOUNDS;
}

/* The segment's last transfer before `next` that is not just code, or NULL. */
static ALWAYS_INLINE struct transfer *last_control_transfer(const struct flow *flow, struct transfer *next)
{
	for (; next > flow->chunk->transfers.at + flow->segment_start; next--)
		if (likely(next[-1].kind != TRANSFER_CODE))
			return next - 1;
	return NULL;
}

/* If the transfer before `next` called the stub `from`, it becomes a call of what the stub jumps to. */
static ALWAYS_INLINE bool see_through_stub(const struct flow *flow, struct transfer *next,
					   const struct block *from, const struct block *to)
{
	struct transfer *call = from->arrival & TO_STUB ? last_control_transfer(flow, next) : NULL;
	if (!call || call->kind != TRANSFER_CALL || !(call->flags & TO_STUB))
		return false;
	call->function = to->function;
	call->flags = to->arrival | BY_CALL_INSTRUCTION;
	return true;
}

static ALWAYS_INLINE void emit_jump(struct flow *flow, const struct block *from, const struct block *to,
				    unsigned flags)
{
	bool may_switch_stack = flow->loaded_stack && !(flags & BY_DIRECT_JUMP);
	if ((is_same_function(from, to) && !may_switch_stack) || to->arrival & TO_STUB)
		return;
	if (may_switch_stack)
		flow->loaded_stack = false;
	if (!see_through_stub(flow, flow->next, from, to))
		emit_arrival(flow, TRANSFER_JUMP, flags, to);
}

/* A retpoline may end in the return thunk that all functions share. Its call tells it apart, but a sync point
 * or a switch of threads can lose that call. Then the target does: no call returns to a function's start. */
static ALWAYS_INLINE bool ends_retpoline(const struct block *block, const struct pending_return *pending,
					 const struct block *target)
{
	return (pending && pending->call->kind == BLOCK_RETPOLINE_CALL) ||
	       (block->arrival & TO_STUB && target->arrival & TO_FUNCTION_START);
}

static ALWAYS_INLINE struct block *emit_call(struct flow *flow, uint64_t return_address, struct block *callee)
{
	emit(flow, TRANSFER_CALL, callee->arrival | BY_CALL_INSTRUCTION, return_address, callee->function);
	return callee;
}

/* Runs a block that needs no packet, and returns the next. */
static ALWAYS_INLINE struct block *pass_direct(struct flow *flow, struct block *block)
{
	run(flow, block, block->branch_size);
	if (block->kind == BLOCK_JUMP)
		return successor(flow, block, TAKEN);
	if (block->kind != BLOCK_CALL)
		return flow_pass_rare_direct(flow, block);
	uint64_t return_address = end_of(flow, block);
	return_stack_push(&flow->returns, block, flow->bias);
	return emit_call(flow, return_address, successor(flow, block, TAKEN));
}

/* Returns the first block that needs a packet, or a direct one if they form an endless loop. */
static ALWAYS_INLINE struct block *pass_all_direct(struct flow *flow, struct block *block)
{
	for (struct loop_guard guard = {0}; block->kind >= FIRST_DIRECT_BLOCK && !is_endless(&guard, block);)
		block = pass_direct(flow, block);
	return block;
}

static ALWAYS_INLINE struct block *pass_conditional_out(struct flow *flow, struct block *block, size_t way)
{
	run(flow, block, way);
	struct block *next = successor(flow, block, way);
	emit_jump(flow, block, next, BY_DIRECT_JUMP);
	return next;
}
