/* The names of a unit's source files, which head its line table. libdw gives them only after running the
 * whole table, which takes most of the time and memory that a large program costs. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct line_sections {
	struct cursor lines, line_texts, texts; /* .debug_line, .debug_line_str and .debug_str */
};

struct source_file {
	const char *folder;	 /* NULL if unknown; it may be relative to where the unit was compiled */
	const char *name;	 /* NULL if unknown */
	const uint8_t *checksum; /* its MD5, or NULL */
};

struct source_files {
	struct source_file *at; /* by the numbers that DW_AT_decl_file has */
	size_t count, capacity;
};

/* What follows the header, and how it is encoded. */
struct line_program {
	struct cursor opcodes;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
};

/* False if the table at `offset` is damaged, or has its names somewhere else. */
bool source_files_read(const struct line_sections *, uint64_t offset, struct source_files *,
		       struct line_program *);
