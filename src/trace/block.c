#include "trace/block.h"

#include "recording/transfer.h"

enum { MOST_INSTRUCTIONS = 4000 }; /* which keeps the size within 16 bits */

/* A number that is equal for the parts of one function, and for all code outside any. */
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

static bool code_starts_with(struct cursor code, const char *bytes, size_t size)
{
	return cursor_left(&code) >= size && memcmp(code.at, bytes, size) == 0;
}

/* mov %reg,(%rsp); ret */
static bool is_retpoline_tail(struct cursor code, enum code_mode mode)
{
	if (mode == MODE_64_BIT && (cursor_u8(&code) & 0xfb) != 0x48)
		return false;
	const uint8_t *at = cursor_bytes(&code, 4);
	return at && at[0] == 0x89 && (at[1] & 0xc7) == 0x04 && at[2] == 0x24 && at[3] == 0xc3;
}

/* The trap that a call leaps in a retpoline, a return thunk or the kernel's filling of the return predictor:
 * pause and lfence, or a lone int3. */
static bool is_speculation_trap(struct cursor code, int32_t skip)
{
	return code_starts_with(code, "\xf3\x90\x0f\xae\xe8", 5) ||
	       (skip == 1 && code_starts_with(code, "\xcc", 1));
}

/* Its branches go to the next instruction either way, and come after a signature (perf-intel-pt(1)). */
static enum block_kind kind_of_idle_conditional(const struct block *block)
{
	static const char signature[] = "\x0f\x0bperf,ptwrite  ";
	enum { LONGEST_EMULATION = 400 };
	uint64_t start = function_get(&block->program->programs->functions, block->function)->start;
	struct cursor code = program_bytes(block->program, start);
	uint64_t before = block->address - start;
	const uint8_t *found = before <= MIN(cursor_left(&code), LONGEST_EMULATION)
				       ? memmem(code.at, before, signature, strlen(signature))
				       : NULL;
	if (!found)
		return BLOCK_CONDITIONAL;
	return found + strlen(signature) == code.at + before ? BLOCK_FIRST_PAYLOAD_BIT : BLOCK_PAYLOAD_BIT;
}

static enum block_kind kind_of_call(const struct block *block)
{
	if (block->displacement == 0)
		return BLOCK_CALL_NEXT;
	struct cursor after = program_bytes(block->program, block_successor(block, FALL_THROUGH));
	struct cursor callee = program_bytes(block->program, block_successor(block, TAKEN));
	return is_speculation_trap(after, block->displacement) || is_retpoline_tail(callee, block->mode)
		       ? BLOCK_THUNK_CALL
		       : BLOCK_CALL;
}

static enum block_kind kind_of(const struct block *block, enum instruction_kind last, uint64_t region)
{
	switch (last) {
	case INSTRUCTION_PLAIN:
	case INSTRUCTION_JUMP: return is_in_region(block, TAKEN, region) ? BLOCK_JUMP : BLOCK_JUMP_OUT;
	case INSTRUCTION_CONDITIONAL:
		if (!block->displacement && is_in_region(block, TAKEN, region))
			return kind_of_idle_conditional(block);
		return is_in_region(block, TAKEN, region) && is_in_region(block, FALL_THROUGH, region)
			       ? BLOCK_CONDITIONAL
			       : BLOCK_CONDITIONAL_OUT;
	case INSTRUCTION_CALL: return kind_of_call(block);
	case INSTRUCTION_RETURN:
		return is_retpoline_tail(program_bytes(block->program, block->address), block->mode)
			       ? BLOCK_RETPOLINE
			       : BLOCK_RETURN;
	case INSTRUCTION_INDIRECT_JUMP: return BLOCK_INDIRECT_JUMP;
	case INSTRUCTION_INDIRECT_CALL: return BLOCK_INDIRECT_CALL;
	case INSTRUCTION_FAR_CALL: return BLOCK_FAR_CALL;
	case INSTRUCTION_FAR_RETURN: return BLOCK_FAR_RETURN;
	case INSTRUCTION_FAR_JUMP: return BLOCK_FAR_JUMP;
	case INSTRUCTION_PTWRITE: return BLOCK_PTWRITE;
	case INSTRUCTION_STACK_LOAD: return BLOCK_STACK_LOAD;
	}
	return BLOCK_UNDECODABLE;
}

/* A function that saved its stack pointer in a callee-saved register only gives back what it took. */
static bool restores_own_stack(const struct block *block, int source)
{
	enum { BX = 3, R12 = 12, COPY_OF_SP = 0xe0 };
	const struct function *function = function_get(&block->program->programs->functions, block->function);
	uint64_t end = block->address + block->size;
	if ((source != BX && source < R12) || function->start > end)
		return false;
	const uint8_t copy[] = {source == BX ? 0x48 : 0x49, 0x89, (uint8_t)(COPY_OF_SP | (source & 7))};
	struct cursor code = program_bytes(block->program, function->start);
	return memmem(code.at, MIN(cursor_left(&code), end - function->start), copy, sizeof copy);
}

/* setjmp() keeps its return address and its caller's stack pointer: mov (%rsp),%reg and lea 8(%rsp),%reg. */
static bool looks_like_set_jump(const struct block *block)
{
	struct cursor bytes = program_bytes(block->program, block->address);
	const uint8_t *code = bytes.at;
	bool reads_return_address = false, takes_stack_pointer = false;
	for (size_t i = 0; i + 5 <= MIN(block->size, cursor_left(&bytes)); i++) {
		if (code[i + 3] != 0x24 || (code[i] & 0xfb) != 0x48)
			continue;
		reads_return_address |= code[i + 1] == 0x8b && (code[i + 2] & 0xc7) == 0x04;
		takes_stack_pointer |=
			code[i + 1] == 0x8d && (code[i + 2] & 0xc7) == 0x44 && code[i + 4] == 8;
	}
	return reads_return_address && takes_stack_pointer;
}

static uint8_t arrival_flags(const struct block *block, uint64_t time, const struct decode_options *options)
{
	const struct program *program = block->program;
	const struct function *function = function_get(&program->programs->functions, block->function);
	const struct code_load *load = code_load_at(&program->code_loads, block->address, time);
	unsigned flags = 0;
	if (function->traits & FUNCTION_HAS_NO_BOUNDS)
		flags |= TO_NO_BOUNDS;
	else if ((load ? load->start : function->start) == block->address)
		flags |= TO_FUNCTION_START;
	if (function->traits & FUNCTION_IS_STUB && !options->shows_stubs)
		flags |= TO_STUB;
	if (function->start == block->address &&
	    (function->traits & FUNCTION_SETS_JUMP || looks_like_set_jump(block)))
		flags |= TO_SET_JUMP;
	if (program->kind == PROGRAM_FILE && program->file.elf &&
	    block->address == program->file.header.e_entry)
		flags |= TO_PROGRAM_ENTRY;
	return (uint8_t)flags;
}

static bool is_thread_switch(const struct block *block)
{
	const struct function *function = function_get(&block->program->programs->functions, block->function);
	return block->program->kind == PROGRAM_KERNEL && function->start == block->address &&
	       function->symbol && strcmp(function->symbol, "__switch_to") == 0;
}

/* The kernel changes stacks at each entry, but stays within the frames that it was called from. */
static bool may_switch_fibers(const struct block *block, const struct instruction *load)
{
	return block->program->kind != PROGRAM_KERNEL && block->program->kind != PROGRAM_MODULE &&
	       !restores_own_stack(block, load->source_register);
}

void block_decode(struct block *block, struct instruction_decoder *decoder,
		  const struct decode_options *options, struct block_place place)
{
	uint64_t end, region = region_of(place.program, place.address, &end);
	*block =
		(struct block){.address = place.address,
			       .function = program_function_at_time(place.program, place.address, place.time),
			       .program = place.program,
			       .mode = (uint8_t)place.mode};
	bool is_switch = is_thread_switch(block);
	end = is_switch ? place.address : MIN(end, place.end);

	struct instruction last = {.kind = INSTRUCTION_PLAIN};
	decoder->expected = NULL;
	while (instruction_decode(decoder, &place.code, place.mode, &last)) {
		block->instructions++;
		block->size = (uint16_t)(block->size + last.size);
		if (last.kind == INSTRUCTION_STACK_LOAD && !may_switch_fibers(block, &last))
			last.kind = INSTRUCTION_PLAIN;
		if (last.kind != INSTRUCTION_PLAIN || block->instructions == MOST_INSTRUCTIONS ||
		    place.address + block->size >= end)
			break;
	}
	bool is_branch = last.kind != INSTRUCTION_PLAIN && last.kind < INSTRUCTION_PTWRITE;
	block->branch_size = is_branch ? (uint8_t)last.size : 0;
	block->displacement = last.displacement;
	block->arrival = arrival_flags(block, place.time, options);
	block->kind = (uint8_t)(block->instructions ? kind_of(block, last.kind, region) : BLOCK_UNDECODABLE);
	if (block->kind == BLOCK_JUMP && is_switch)
		block->kind = BLOCK_THREAD_SWITCH;
	if (block->kind == BLOCK_CONDITIONAL && (options->lists_code || options->shows_inlined))
		block->kind = BLOCK_CONDITIONAL_OUT; /* of the fastest loop */
}

bool block_count_before(const struct block *block, struct instruction_decoder *decoder, uint64_t address,
			unsigned *count)
{
	struct cursor code = program_bytes(block->program, block->address);
	struct instruction instruction;
	uint64_t at = block->address;
	decoder->expected = NULL;
	for (*count = 0; at < address && instruction_decode(decoder, &code, block->mode, &instruction);
	     ++*count)
		at += instruction.size;
	return at == address;
}

bool block_is_vm_entry(const struct block *block)
{
	if (block->kind != BLOCK_FAR_RETURN || block->instructions != 1)
		return false;
	struct cursor code = program_bytes(block->program, block->address);
	return cursor_left(&code) >= 2 && memcmp(code.at, "\x0f\x01", 2) == 0;
}
