/* One unit's line table (DWARF 5, section 6.2). libdw has a reader too, but it sorts the rows of all
 * sequences into one list. The sequences of functions that the linker discarded start at address 0, and their
 * rows then land among those of real code. */
#pragma once

#include "symbols/dwarf/source_files.h"

/* It holds from its address up to that of the next row. */
struct line_row {
	uint64_t address;
	uint32_t line;
	uint32_t file; /* an index into the unit's source_files */
	uint32_t column;
};

/* Contiguous code. Its last row only marks the end. */
struct line_sequence {
	uint64_t start, end;
	size_t first_row, row_count;
};

struct line_table {
	VECTOR(struct line_row) rows;
	VECTOR(struct line_sequence) sequences; /* by start */
};

/* False if the table is damaged. The sequences before the damage are kept. */
bool line_table_read(struct line_program, struct line_table *);
void line_table_free(struct line_table *);

/* NULL if no row covers the address. */
const struct line_row *line_table_find(const struct line_table *, uint64_t address);
