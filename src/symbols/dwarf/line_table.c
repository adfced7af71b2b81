#include "symbols/dwarf/line_table.h"

#include <dwarf.h>

struct line_machine {
	struct line_program program;
	struct line_table *table;
	struct line_row row;
	size_t first_row; /* of the sequence that is being read */
};

static void begin_sequence(struct line_machine *machine)
{
	machine->row = (struct line_row){.line = 1, .file = 1};
	machine->first_row = machine->table->rows.count;
}

/* Of several rows at one address, only the last has any code. A row that goes backwards is dropped. */
static void add_row(struct line_machine *machine)
{
	struct line_table *table = machine->table;
	if (table->rows.count == machine->first_row ||
	    vector_last(&table->rows).address < machine->row.address)
		vector_push(&table->rows, machine->row);
	else if (vector_last(&table->rows).address == machine->row.address)
		vector_last(&table->rows) = machine->row;
}

/* Linkers move discarded code to address 0 or 1, or to the very top. */
static bool is_discarded(uint64_t address)
{
	return address <= 1 || address >= UINT64_MAX - 1 || address == UINT32_MAX ||
	       address == UINT32_MAX - 1;
}

static void end_sequence(struct line_machine *machine)
{
	struct line_table *table = machine->table;
	add_row(machine);
	struct line_sequence sequence = {table->rows.at[machine->first_row].address,
					 vector_last(&table->rows).address, machine->first_row,
					 table->rows.count - machine->first_row};
	if (is_discarded(sequence.start) || sequence.start == sequence.end)
		table->rows.count = machine->first_row;
	else
		vector_push(&table->sequences, sequence);
	begin_sequence(machine);
}

static void run_extended(struct line_machine *machine)
{
	struct cursor *opcodes = &machine->program.opcodes;
	struct cursor operands = cursor_take(opcodes, cursor_uleb128(opcodes), 1);
	unsigned opcode = cursor_u8(&operands);
	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->row.address =
			cursor_left(&operands) == 4 ? cursor_u32(&operands) : cursor_u64(&operands);
}

static void advance(struct line_machine *machine, uint64_t steps)
{
	machine->row.address += steps * machine->program.instruction_size;
}

static void run_standard(struct line_machine *machine, unsigned opcode)
{
	const struct line_program *program = &machine->program;
	struct cursor *opcodes = &machine->program.opcodes;
	struct line_row *row = &machine->row;
	switch (opcode) {
	case DW_LNS_copy: add_row(machine); break;
	case DW_LNS_advance_pc: advance(machine, cursor_uleb128(opcodes)); break;
	case DW_LNS_advance_line: row->line += (uint32_t)cursor_sleb128(opcodes); break;
	case DW_LNS_set_file: row->file = (uint32_t)cursor_uleb128(opcodes); break;
	case DW_LNS_set_column: row->column = (uint32_t)cursor_uleb128(opcodes); break;
	case DW_LNS_const_add_pc:
		advance(machine, (unsigned)(UINT8_MAX - program->opcode_base) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc: row->address += cursor_u16(opcodes); break;
	default:
		for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_uleb128(opcodes);
	}
}

static void run_special(struct line_machine *machine, unsigned opcode)
{
	const struct line_program *program = &machine->program;
	unsigned amount = opcode - program->opcode_base;
	advance(machine, amount / program->line_range);
	machine->row.line += (uint32_t)(program->line_base + (int)(amount % program->line_range));
	add_row(machine);
}

/* Sequences can start at one address, as those of folded functions do. The first in the table sorts last, so
 * that a search finds it. */
static int by_start(const void *left, const void *right)
{
	const struct line_sequence *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->first_row, a->first_row);
}

bool line_table_read(struct line_program program, struct line_table *table)
{
	if (!program.line_range || !program.operand_counts)
		return false;
	struct line_machine machine = {program, table};
	begin_sequence(&machine);
	while (cursor_left(&machine.program.opcodes)) {
		unsigned opcode = cursor_u8(&machine.program.opcodes);
		if (!opcode)
			run_extended(&machine);
		else if (opcode < program.opcode_base)
			run_standard(&machine, opcode);
		else
			run_special(&machine, opcode);
	}
	vector_sort(&table->sequences, by_start);
	return !machine.program.opcodes.overrun && machine.first_row == table->rows.count;
}

void line_table_free(struct line_table *table)
{
	vector_free(&table->rows);
	vector_free(&table->sequences);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
	size_t before = count_while(i, table->sequences.count, table->sequences.at[i].start <= address);
	if (!before || address >= table->sequences.at[before - 1].end)
		return NULL;
	const struct line_sequence *sequence = &table->sequences.at[before - 1];
	const struct line_row *rows = table->rows.at + sequence->first_row;
	return &rows[count_while(i, sequence->row_count, rows[i].address <= address) - 1];
}
