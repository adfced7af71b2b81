#include "trace/block.h"

#include "recording/transfer.h"

enum { MOST_INSTRUCTIONS = 4000 }; /* which keeps the size within 16 bits */

/* A number that is the same for a function and its cold parts. It is 0 for all code outside any function. */
static uint64_t region_of(const struct program *program, uint64_t address, uint64_t *end)
{
	const struct symbol *symbol = symbol_table_find(&program->symbols, address, end);
	return symbol ? (uint64_t)symbol->whole + 1 : 0;
}

static bool is_in_region(const struct block *block, size_t way, uint64_t region)
{
	uint64_t address = block_successor(block, way), end;
	struct cursor code = program_bytes(block->program, address);
	return cursor_left(&code) && region_of(block->program, address, &end) == region;
}

static const struct arch_idioms *idioms_of(const struct block *block)
{
	return &arch_get(block->architecture)->idioms;
}

static const struct function *function_of(const struct block *block)
{
	return function_get(&block->program->programs->functions, block->function);
}

/* The program's code from `start` up to `end`, as far as it is at hand. */
static struct cursor code_between(const struct block *block, uint64_t start, uint64_t end)
{
	struct cursor code = program_bytes(block->program, start);
	return cursor_take(&code, start <= end ? MIN(end - start, cursor_left(&code)) : 0, 1);
}

static bool is_retpoline_tail(const struct block *block, uint64_t address)
{
	const struct arch_idioms *idioms = idioms_of(block);
	return idioms->is_retpoline_tail && idioms->is_retpoline_tail(program_bytes(block->program, address));
}

/* A conditional branch to the next instruction does nothing but put a bit in the trace. After a signature,
 * that is how perf emulates PTWRITE. */
static enum block_kind kind_of_conditional_to_next(const struct block *block)
{
	enum { LONGEST_EMULATION = 400 };
	const char *signature = idioms_of(block)->ptwrite_signature;
	uint64_t start = function_of(block)->start;
	if (!signature || block->address - start > LONGEST_EMULATION)
		return BLOCK_CONDITIONAL;
	struct cursor before = code_between(block, start, block->address);
	const uint8_t *found = memmem(before.at, cursor_left(&before), signature, strlen(signature));
	if (!found)
		return BLOCK_CONDITIONAL;
	return found + strlen(signature) == before.end ? BLOCK_FIRST_PAYLOAD_BIT : BLOCK_PAYLOAD_BIT;
}

static enum block_kind kind_of_call(const struct block *block, uint64_t region)
{
	if (block->displacement == 0)
		return BLOCK_CALL_NEXT;
	if (is_retpoline_tail(block, block_successor(block, TAKEN)))
		return BLOCK_RETPOLINE_CALL;
	struct cursor after = program_bytes(block->program, block_successor(block, FALL_THROUGH));
	const struct arch_idioms *idioms = idioms_of(block);
	if (idioms->is_speculation_trap && idioms->is_speculation_trap(after, block->displacement))
		return BLOCK_THUNK_CALL;
	bool pops = idioms->pops_return_address &&
		    idioms->pops_return_address(program_bytes(block->program, block_successor(block, TAKEN)));
	return pops && region && is_in_region(block, TAKEN, region) ? BLOCK_HIDDEN_CALL : BLOCK_CALL;
}

static enum block_kind kind_of(const struct block *block, enum instruction_kind last, uint64_t region)
{
	switch (last) {
	case INSTRUCTION_PLAIN:
	case INSTRUCTION_JUMP: return is_in_region(block, TAKEN, region) ? BLOCK_JUMP : BLOCK_JUMP_OUT;
	case INSTRUCTION_CONDITIONAL:
		if (!block->displacement && is_in_region(block, TAKEN, region))
			return kind_of_conditional_to_next(block);
		return is_in_region(block, TAKEN, region) && is_in_region(block, FALL_THROUGH, region)
			       ? BLOCK_CONDITIONAL
			       : BLOCK_CONDITIONAL_OUT;
	case INSTRUCTION_CALL: return kind_of_call(block, region);
	case INSTRUCTION_RETURN:
		return is_retpoline_tail(block, block->address) ? BLOCK_RETPOLINE : BLOCK_RETURN;
	case INSTRUCTION_INDIRECT_JUMP: return BLOCK_INDIRECT_JUMP;
	case INSTRUCTION_INDIRECT_CALL: return BLOCK_INDIRECT_CALL;
	case INSTRUCTION_FAR_CALL: return BLOCK_FAR_CALL;
	case INSTRUCTION_FAR_RETURN: return BLOCK_FAR_RETURN;
	case INSTRUCTION_FAR_JUMP: return BLOCK_FAR_JUMP;
	case INSTRUCTION_BARRIER: return BLOCK_BARRIER;
	case INSTRUCTION_WAIT: return BLOCK_WAIT;
	case INSTRUCTION_PTWRITE: return BLOCK_PTWRITE;
	case INSTRUCTION_STACK_LOAD: return BLOCK_STACK_LOAD;
	}
	return BLOCK_UNDECODABLE;
}

/* A function that loads the stack pointer from a register in which it had saved it, as after alloca(), stays
 * on its own stack. */
static bool restores_own_stack(const struct block *block, int source)
{
	const struct arch_idioms *idioms = idioms_of(block);
	struct cursor so_far = code_between(block, function_of(block)->start, block->address + block->size);
	return idioms->saves_stack_pointer && idioms->saves_stack_pointer(so_far, source);
}

static bool looks_like_set_jump(const struct block *block)
{
	const struct arch_idioms *idioms = idioms_of(block);
	return idioms->is_set_jump &&
	       idioms->is_set_jump(code_between(block, block->address, block->address + block->size));
}

static uint8_t arrival_flags(const struct block *block, uint64_t time, const struct decode_options *options)
{
	const struct program *program = block->program;
	const struct function *function = function_of(block);
	const struct code_load *load = code_load_at(&program->code_loads, block->address, time);
	unsigned flags = 0;
	if (function->traits & FUNCTION_HAS_NO_BOUNDS)
		flags |= TO_NO_BOUNDS;
	else if ((load ? load->start : function->start) == block->address)
		flags |= TO_FUNCTION_START;
	if (function->traits & FUNCTION_IS_STUB && !options->shows_stubs)
		flags |= TO_STUB;
	if (function->start == block->address &&
	    (function->traits & (FUNCTION_SETS_JUMP | FUNCTION_LOOKS_UP_FRAME) || looks_like_set_jump(block)))
		flags |= TO_UNWIND_HELPER;
	if (program->kind == PROGRAM_FILE && program->file.elf &&
	    block->address == program->file.header.e_entry)
		flags |= TO_PROGRAM_ENTRY;
	return (uint8_t)flags;
}

static bool is_thread_switch(const struct block *block)
{
	const struct function *function = function_of(block);
	return block->program->kind == PROGRAM_KERNEL && function->start == block->address &&
	       function->symbol && strcmp(function->symbol, "__switch_to") == 0;
}

/* The kernel loads the stack pointer at each entry, but that is no switch to another call stack. */
static bool may_switch_fibers(const struct block *block, const struct instruction *load)
{
	return !is_kernel_code(block->program->kind) && !restores_own_stack(block, load->source_register);
}

void block_decode(struct block *block, struct instruction_decoder *decoder,
		  const struct decode_options *options, struct block_place place)
{
	uint64_t end, region = region_of(place.program, place.address, &end);
	*block =
		(struct block){.address = place.address,
			       .function = program_function_at_time(place.program, place.address, place.time),
			       .program = place.program,
			       .architecture = (uint8_t)place.architecture};
	bool is_switch = is_thread_switch(block);
	end = is_switch ? place.address : MIN(end, place.end);

	struct instruction last = {.kind = INSTRUCTION_PLAIN};
	instruction_decoder_reset(decoder);
	while (arch_decode(place.architecture, decoder, &place.code, &last)) {
		block->instructions++;
		block->size = (uint16_t)(block->size + last.size);
		if (last.kind == INSTRUCTION_STACK_LOAD && !may_switch_fibers(block, &last))
			last.kind = INSTRUCTION_PLAIN;
		if (last.kind != INSTRUCTION_PLAIN || block->instructions == MOST_INSTRUCTIONS ||
		    place.address + block->size >= end)
			break;
	}
	block->branch_size = instruction_is_branch(&last) ? (uint8_t)last.size : 0;
	block->displacement = last.displacement;
	block->arrival = arrival_flags(block, place.time, options);
	block->kind = (uint8_t)(block->instructions ? kind_of(block, last.kind, region) : BLOCK_UNDECODABLE);
	if (block->kind == BLOCK_JUMP && is_switch)
		block->kind = BLOCK_THREAD_SWITCH;
	if (block->kind == BLOCK_CONDITIONAL && options->lists_code)
		block->kind =
			BLOCK_CONDITIONAL_OUT; /* which keeps it out of the loop that skips such detail */
}

bool block_count_before(const struct block *block, struct instruction_decoder *decoder, uint64_t address,
			unsigned *count)
{
	struct cursor code = program_bytes(block->program, block->address);
	struct instruction instruction;
	uint64_t at = block->address;
	instruction_decoder_reset(decoder);
	for (*count = 0; at < address && arch_decode(block->architecture, decoder, &code, &instruction);
	     ++*count)
		at += instruction.size;
	return at == address;
}
