#include "symbols/code.h"

enum { LONGEST_RANGE = 1 << 20 };

enum architecture program_architecture(struct program *program)
{
	program_load(program);
	return arch_of_elf_machine((program->file.elf ? &program->file : &program->kcore)->header.e_machine);
}

void code_reader_init(struct code_reader *reader, struct program *program)
{
	*reader = (struct code_reader){.program = program, .arch = arch_get(program_architecture(program))};
}

void code_reader_deinit(struct code_reader *reader)
{
	instruction_decoder_free(&reader->decoder);
}

static bool can_read(const struct code_reader *reader)
{
	return reader->arch->decode;
}

bool code_read(struct code_reader *reader, struct cursor *code, struct instruction *instruction)
{
	return can_read(reader) && reader->arch->decode(&reader->decoder, code, instruction);
}

enum instruction_kind code_kind_at(struct code_reader *reader, uint64_t address)
{
	struct cursor code = program_bytes(reader->program, address);
	struct instruction instruction;
	return code_read(reader, &code, &instruction) ? instruction.kind : INSTRUCTION_PLAIN;
}

static bool always_branches(enum instruction_kind kind)
{
	return kind >= INSTRUCTION_JUMP && kind <= INSTRUCTION_RETURN;
}

bool code_runs_straight(struct code_reader *reader, uint64_t start, uint64_t end)
{
	if (end - start > LONGEST_RANGE)
		return false;
	if (!can_read(reader) || reader->program->kind == PROGRAM_KERNEL) /* which patches itself */
		return true;
	struct cursor code = program_bytes(reader->program, start);
	struct instruction instruction;
	while (start < end && code_read(reader, &code, &instruction) && !always_branches(instruction.kind))
		start += instruction.size;
	return start == end;
}

bool code_may_branch_at(struct code_reader *reader, uint64_t address)
{
	struct cursor code = program_bytes(reader->program, address);
	struct instruction instruction;
	return !can_read(reader) ||
	       (code_read(reader, &code, &instruction) && instruction_is_branch(&instruction));
}

uint64_t code_last_before(struct code_reader *reader, uint64_t start, uint64_t limit)
{
	struct cursor code = program_bytes(reader->program, start);
	struct instruction instruction;
	while (code_read(reader, &code, &instruction) && start + instruction.size < limit)
		start += instruction.size;
	return start;
}

bool code_starts_at(struct code_reader *reader, uint64_t address)
{
	enum { FARTHEST = 1 << 14 };
	uint64_t end;
	const struct symbol *function = symbol_table_find(&reader->program->symbols, address, &end);
	if (function && can_read(reader) && address - function->start < FARTHEST)
		return code_last_before(reader, function->start, address + 1) == address;
	vector_each (segment, &reader->program->segments)
		if (segment->is_code && address - segment->address < segment->size)
			return true;
	return false;
}

bool code_call_ends_at(struct program *program, uint64_t address, struct instruction *call)
{
	const struct arch *arch = arch_get(program_architecture(program));
	for (uint64_t size = MIN(address, LONGEST_INSTRUCTION); size && arch->decode_last_call; size--) {
		struct cursor code = program_bytes(program, address - size);
		if (cursor_left(&code) >= size)
			return arch->decode_last_call(cursor_take(&code, size, 1), call);
	}
	return false;
}
