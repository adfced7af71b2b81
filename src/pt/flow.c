#include "pt/flow.h"

/* A loop of direct branches needs no packets, so code that is not the recorded one could run for ever. */
enum { MOST_DIRECT_BRANCHES = 100000 };

static COLD void make_room(struct flow *flow, size_t count)
{
	enum { STEP = 4096 };
	struct chunk *chunk = flow->chunk;
	chunk->transfers.count = count;
	vector_reserve(&chunk->transfers, STEP);
	flow->next = chunk->transfers.at + count;
	flow->limit = chunk->transfers.at + chunk->transfers.capacity;
}

void flow_init(struct flow *flow, struct finder *finder, struct chunk *chunk)
{
	*flow = (struct flow){.block = &finder->graph->nowhere,
			      .finder = finder,
			      .chunk = chunk,
			      .state = FLOW_PAUSED,
			      .is_watched = chunk->leg_sink || finder->graph->options.lists_code,
			      .ring_damage = GAP_MISMATCH};
	make_room(flow, 0);
	chunk->legs.count = 0;
	vector_reserve(&chunk->legs, 1);
	chunk->legs.at[0].first = NULL;
}

static ALWAYS_INLINE struct transfer *emit(struct flow *flow, enum transfer_kind kind, unsigned flags,
					   uint64_t address, function_id function)
{
	if (unlikely(flow->next == flow->limit))
		make_room(flow, flow_transfer_count(flow));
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

static function_id current_function(const struct flow *flow)
{
	if (flow->state == FLOW_FOLLOWING)
		return flow->block->function;
	return flow_transfer_count(flow) > flow->settled ? flow->next[-1].function : FUNCTION_NONE;
}

void flow_note(struct flow *flow, enum transfer_kind kind, unsigned detail, uint64_t value)
{
	emit(flow, kind, 0, value, current_function(flow))->detail = (uint8_t)detail;
}

/* The leg that is being followed lies just past the chunk's others. */
static ALWAYS_INLINE void add_to_leg(struct flow *flow, const struct block *block, bool ends,
				     enum leg_ending ending)
{
	struct chunk *chunk = flow->chunk;
	vector_reserve(&chunk->legs, 2);
	struct leg *leg = chunk->legs.at + chunk->legs.count;
	leg[0] = (struct leg){leg->first ? leg->first : block, block, (uint32_t)flow_transfer_count(flow),
			      (uint8_t)ending, false};
	leg[1].first = NULL;
	chunk->legs.count += ends;
}

void flow_end_leg(struct flow *flow, enum leg_ending ending)
{
	if (flow->chunk->leg_sink && flow->state == FLOW_FOLLOWING)
		add_to_leg(flow, flow->block, true, ending);
}

static void probe_if_due(struct flow *flow)
{
	struct chunk *chunk = flow->chunk;
	size_t count = chunk->legs.count, period = chunk->leg_sink->probe_period;
	if (!period || count < flow->next_probe + period || vector_last(&chunk->legs).ending != LEG_BRANCHES)
		return;
	vector_last(&chunk->legs).is_probed = true;
	flow->next_probe = count - count % period;
	flow_note(flow, TRANSFER_PROBE, 0, 0);
}

static void watch(struct flow *flow, const struct block *block, bool branches)
{
	if (flow->chunk->leg_sink)
		add_to_leg(flow, block, branches, LEG_BRANCHES);
	if (flow->finder->graph->options.lists_code)
		emit(flow, TRANSFER_CODE, 0, block->address + flow->bias, block->function)->detail =
			block->mode;
}

static ALWAYS_INLINE void run(struct flow *flow, const struct block *block, bool branches)
{
	flow->instructions += block->instructions;
	if (unlikely(flow->is_watched))
		watch(flow, block, branches);
}

static void stop(struct flow *flow, enum flow_state state)
{
	flow_end_leg(flow, state == FLOW_LOST ? LEG_IS_LOST : LEG_STOPS);
	flow->state = state;
	flow->block = &flow->finder->graph->nowhere;
}

void flow_lose(struct flow *flow, enum gap_cause cause)
{
	flow_note(flow, TRANSFER_GAP, cause,
		  flow->state == FLOW_FOLLOWING ? flow->block->address + flow->bias : 0);
	return_ring_clear(&flow->ring);
	flow->ring_damage = cause;
	stop(flow, FLOW_LOST);
}

/* The trace asks of the block what it cannot do. */
static COLD void lose_at(struct flow *flow, struct block *block)
{
	flow->block = block;
	if (block->kind == BLOCK_NOWHERE && flow->state == FLOW_LOST)
		return;
	bool is_missing = block->kind == BLOCK_UNDECODABLE;
	if (is_missing && block->program) {
		struct cursor code = program_bytes(block->program, block->address);
		is_missing = !cursor_left(&code);
	}
	flow_lose(flow, is_missing ? GAP_MISSING_CODE : GAP_MISMATCH);
}

static ALWAYS_INLINE struct block *go_to(struct flow *flow, uint64_t address)
{
	struct block *block = finder_find(flow->finder, address);
	flow->bias = address - block->address;
	return block;
}

static COLD struct block *first_successor(struct flow *flow, struct block *block, size_t way)
{
	struct block *next = finder_link(flow->finder, block, way);
	return next ? next : go_to(flow, block_successor(block, way) + flow->bias);
}

static ALWAYS_INLINE struct block *successor(struct flow *flow, struct block *block, size_t way)
{
	struct block *next = atomic_load_explicit(&block->next[way], memory_order_acquire);
	return likely(next) ? next : first_successor(flow, block, way);
}

static ALWAYS_INLINE uint64_t end_of(const struct flow *flow, const struct block *block)
{
	return block->address + block->size + flow->bias;
}

static ALWAYS_INLINE void emit_jump(struct flow *flow, const struct block *from, const struct block *to,
				    unsigned flags)
{
	bool stays = from->function == to->function || from->arrival & to->arrival & TO_SHAPELESS;
	bool may_switch_stack = flow->loaded_stack && !(flags & BY_DIRECT_JUMP);
	if ((stays && !may_switch_stack) || to->arrival & TO_STUB)
		return;
	if (may_switch_stack)
		flow->loaded_stack = false;

	/* A call through a stub becomes a call of what is behind it. */
	struct transfer *last = flow_transfer_count(flow) > flow->settled ? flow->next - 1 : NULL;
	if (from->arrival & TO_STUB && last && last->kind == TRANSFER_CALL && last->flags & TO_STUB) {
		last->function = to->function;
		last->flags = to->arrival | BY_CALL_INSTRUCTION;
	} else {
		emit_arrival(flow, TRANSFER_JUMP, flags, to);
	}
}

static ALWAYS_INLINE struct block *emit_call(struct flow *flow, uint64_t return_address, struct block *callee)
{
	emit(flow, TRANSFER_CALL, callee->arrival | BY_CALL_INSTRUCTION, return_address, callee->function);
	return callee;
}

static struct block *pass_rare_direct(struct flow *flow, struct block *block)
{
	if (block->kind == BLOCK_THUNK_CALL)
		return_ring_push(&flow->ring, block, flow->bias);
	if (block->kind == BLOCK_THUNK_CALL || block->kind == BLOCK_CALL_NEXT)
		emit(flow, TRANSFER_NONE, BY_CALL_INSTRUCTION, 0, block->function);
	if (block->kind == BLOCK_STACK_LOAD) {
		emit(flow, TRANSFER_STACK_LOAD, 0, 0, block->function);
		flow->loaded_stack = true;
	}
	struct block *next = successor(flow, block, TAKEN);
	emit_jump(flow, block, next, BY_DIRECT_JUMP);
	return next;
}

/* Runs a block that needs no packet, and returns the next. */
static ALWAYS_INLINE struct block *pass_direct(struct flow *flow, struct block *block)
{
	run(flow, block, block->branch_size);
	if (block->kind == BLOCK_JUMP)
		return successor(flow, block, TAKEN);
	if (block->kind != BLOCK_CALL)
		return pass_rare_direct(flow, block);
	uint64_t return_address = end_of(flow, block);
	return_ring_push(&flow->ring, block, flow->bias);
	return emit_call(flow, return_address, successor(flow, block, TAKEN));
}

/* Returns the first block that needs a packet; a direct one only if there is no end to them. */
static ALWAYS_INLINE struct block *pass_all_direct(struct flow *flow, struct block *block)
{
	for (unsigned left = MOST_DIRECT_BRANCHES; block->kind >= FIRST_DIRECT_BLOCK && likely(left); left--)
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

static COLD void emit_retpoline(struct flow *flow, const struct block *from, const struct block *to)
{
	emit_jump(flow, from, to, 0);
	emit(flow, TRANSFER_NONE, BY_RETURN_INSTRUCTION, 0, to->function);
}

/* NULL, after a gap, if the return cannot have been compressed. */
static ALWAYS_INLINE struct block *pass_compressed_return(struct flow *flow, struct block *block, size_t way)
{
	const struct pending_return *pending = return_ring_pop(&flow->ring);
	if (unlikely(!pending || way != TAKEN)) {
		flow->block = block;
		flow_lose(flow, pending ? GAP_MISMATCH : flow->ring_damage);
		return NULL;
	}
	run(flow, block, true);
	flow->bias = pending->bias;
	struct block *next = successor(flow, pending->call, FALL_THROUGH);
	emit_arrival(flow, TRANSFER_RETURN, BY_RETURN_INSTRUCTION, next);
	return next;
}

/* Most of a trace goes by here, where no branch of ours depends on the bits. */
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

static ALWAYS_INLINE struct block *pass_conditionals_in_legs(struct flow *flow, struct block *block,
							     branch_bits *bits)
{
	for (; block->kind == BLOCK_CONDITIONAL && *bits != NO_BRANCH_BITS; *bits <<= 1) {
		flow->instructions += block->instructions;
		add_to_leg(flow, block, *bits >> 63, LEG_BRANCHES);
		block = successor(flow, block, *bits >> 63);
	}
	return block;
}

branch_bits flow_take_branches(struct flow *flow, branch_bits bits)
{
	struct block *block = flow->block;
	while (bits != NO_BRANCH_BITS) {
		block = unlikely(flow->is_watched) ? pass_conditionals_in_legs(flow, block, &bits)
						   : pass_conditionals(flow, block, &bits);
		if (bits == NO_BRANCH_BITS)
			break;

		block = pass_all_direct(flow, block);
		if (block->kind == BLOCK_CONDITIONAL)
			continue;
		if (block->kind == BLOCK_RETURN || block->kind == BLOCK_RETPOLINE) {
			if (!(block = pass_compressed_return(flow, block, bits >> 63)))
				return NO_BRANCH_BITS;
		} else if (block->kind == BLOCK_CONDITIONAL_OUT) {
			block = pass_conditional_out(flow, block, bits >> 63);
		} else if (block->kind < BLOCK_UNDECODABLE) {
			break;
		} else {
			lose_at(flow, block);
			return NO_BRANCH_BITS;
		}
		bits <<= 1;
	}
	flow->block = block;
	if (unlikely(flow->chunk->leg_sink))
		probe_if_due(flow);
	return bits;
}

void flow_start(struct flow *flow, enum transfer_kind kind, uint64_t address)
{
	flow->state = FLOW_FOLLOWING;
	flow->block = go_to(flow, address);
	if (flow->block->kind == BLOCK_UNDECODABLE)
		lose_at(flow, flow->block);
	else
		emit_arrival(flow, kind, 0, flow->block);
}

static void enter_kernel(struct flow *flow, enum pause_cause cause, uint64_t resume_address, uint64_t address)
{
	flow->state = FLOW_FOLLOWING;
	flow->block = go_to(flow, address);
	emit(flow, TRANSFER_ENTER, flow->block->arrival, resume_address, flow->block->function)->detail =
		(uint8_t)cause;
}

static COLD void take_rare_target(struct flow *flow, struct block *block, uint64_t address)
{
	if (block->kind < BLOCK_RETPOLINE || block->kind >= BLOCK_UNDECODABLE) {
		if (flow->state == FLOW_INTERRUPTED) {
			enter_kernel(flow, PAUSE_INTERRUPT, flow->interrupted_at, address);
			return;
		}
		lose_at(flow, block);
		flow_start(flow, TRANSFER_RESUME, address);
		return;
	}
	run(flow, block, true);
	if (block->kind == BLOCK_FAR_CALL) {
		enter_kernel(flow, PAUSE_SYSCALL, end_of(flow, block), address);
		return;
	}
	flow->block = go_to(flow, address);
	if (block->kind == BLOCK_RETPOLINE) {
		return_ring_pop(&flow->ring);
		emit_retpoline(flow, block, flow->block);
	} else if (block->kind == BLOCK_FAR_RETURN) {
		emit_arrival(flow, TRANSFER_EXIT, 0, flow->block);
	} else {
		emit_jump(flow, block, flow->block, 0);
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
		return_ring_push(&flow->ring, block, flow->bias);
		flow->block = emit_call(flow, return_address, go_to(flow, address));
	} else if (block->kind == BLOCK_RETURN) {
		run(flow, block, true);
		return_ring_pop(&flow->ring);
		flow->block = go_to(flow, address);
		emit_arrival(flow, TRANSFER_RETURN, BY_RETURN_INSTRUCTION, flow->block);
	} else {
		take_rare_target(flow, block, address);
	}
}

bool flow_walk_to(struct flow *flow, uint64_t address)
{
	struct block *block = flow->block;
	for (unsigned left = MOST_DIRECT_BRANCHES, before = 0; left; left--, before = 0) {
		uint64_t offset = address - flow->bias - block->address;
		if (!offset ||
		    (offset < block->size &&
		     block_count_before(block, &flow->finder->decoder, block->address + offset, &before))) {
			flow->instructions += before;
			if (flow->is_watched && before)
				watch(flow, block, false);
			flow->block = offset ? go_to(flow, address) : block;
			return true;
		}
		if (block->kind < FIRST_DIRECT_BLOCK)
			break;
		block = pass_direct(flow, block);
	}
	lose_at(flow, block);
	return false;
}

void flow_interrupt(struct flow *flow, uint64_t address)
{
	if (flow->state != FLOW_FOLLOWING || !flow_walk_to(flow, address))
		flow_start(flow, TRANSFER_RESUME, address);
	if (flow->state == FLOW_FOLLOWING) {
		flow->interrupted_at = address;
		stop(flow, FLOW_INTERRUPTED);
	}
}

static void pause_at(struct flow *flow, enum pause_cause cause, uint64_t resume_address)
{
	emit(flow, TRANSFER_PAUSE, 0, resume_address, FUNCTION_NONE)->detail = (uint8_t)cause;
	stop(flow, FLOW_PAUSED);
}

/* Walks to the branch that leaves the traced code. True if it has been taken already. */
static bool leave_by_direct_branch(struct flow *flow, const uint64_t *address)
{
	for (unsigned left = MOST_DIRECT_BRANCHES; left && flow->block->kind >= FIRST_DIRECT_BLOCK; left--) {
		flow->block = pass_direct(flow, flow->block);
		if (address && flow->block->address + flow->bias == *address)
			return true;
	}
	return false;
}

void flow_pause(struct flow *flow, const uint64_t *address)
{
	if (flow->state == FLOW_PAUSED)
		return;
	if (flow->state != FLOW_FOLLOWING) {
		pause_at(flow, PAUSE_INTERRUPT, flow->interrupted_at);
		return;
	}
	if (leave_by_direct_branch(flow, address)) {
		pause_at(flow, PAUSE_UNTRACED_CODE, 0);
		return;
	}

	struct block *block = flow->block;
	if (block->kind >= BLOCK_UNDECODABLE)
		lose_at(flow, block);
	else if (address && block->kind <= BLOCK_CONDITIONAL_OUT)
		pass_conditional_out(flow, block, end_of(flow, block) == *address ? FALL_THROUGH : TAKEN);
	else if (address && block->kind <= BLOCK_RETPOLINE)
		flow_take_target(flow, *address);
	else
		run(flow, block, false);
	if (block->kind != BLOCK_FAR_CALL) {
		pause_at(flow, PAUSE_UNTRACED_CODE, 0);
		return;
	}
	uint64_t resume_address = end_of(flow, block);
	flow->block = successor(flow, block, FALL_THROUGH);
	pause_at(flow, PAUSE_SYSCALL, resume_address);
}
