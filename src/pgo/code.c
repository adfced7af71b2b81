#include "pgo/code.h"

enum { LONGEST_RANGE = 1 << 20 };

void code_reader_init(struct code_reader *reader, struct program *program)
{
	program_load(program);
	reader->program = program;
	instruction_decoder_init(&reader->x86);
}

void code_reader_deinit(struct code_reader *reader)
{
	instruction_decoder_deinit(&reader->x86);
}

static enum instruction_kind kind_on_aarch64(uint32_t word)
{
	if ((word & 0x7c000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000)
		return INSTRUCTION_JUMP; /* b and bl; br, blr and ret */
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000)
		return INSTRUCTION_CONDITIONAL; /* b.cond; cbz, tbz and their opposites */
	return (word & 0xff000000) == 0xd4000000 ? INSTRUCTION_FAR_CALL : INSTRUCTION_PLAIN;
}

static bool can_read(const struct code_reader *reader)
{
	unsigned machine = reader->program->file.header.e_machine;
	return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

static bool read_instruction(struct code_reader *reader, struct cursor *code, struct instruction *instruction)
{
	unsigned machine = reader->program->file.header.e_machine;
	if (machine != EM_AARCH64)
		return instruction_decode(&reader->x86, code, machine == EM_386 ? MODE_32_BIT : MODE_64_BIT,
					  instruction);
	*instruction = (struct instruction){.kind = kind_on_aarch64(cursor_u32(code)), .size = 4};
	return !code->overrun;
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
	while (start < end && read_instruction(reader, &code, &instruction) &&
	       !always_branches(instruction.kind))
		start += instruction.size;
	return start == end;
}

bool code_may_branch_at(struct code_reader *reader, uint64_t address)
{
	struct cursor code = program_bytes(reader->program, address);
	struct instruction instruction;
	return !can_read(reader) ||
	       (read_instruction(reader, &code, &instruction) && instruction.kind != INSTRUCTION_PLAIN &&
		instruction.kind <= INSTRUCTION_FAR_JUMP);
}

uint64_t code_last_before(struct code_reader *reader, uint64_t start, uint64_t limit)
{
	struct cursor code = program_bytes(reader->program, start);
	struct instruction instruction;
	while (read_instruction(reader, &code, &instruction) && start + instruction.size < limit)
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
