/* The table by which Go's runtime prints its own stacks. It survives stripping, and has each function's name,
 * its lines and what was inlined into it. The formats of Go 1.16 and later are read. Safe for threads. */
#pragma once

#include "symbols/dwarf/lines.h"
#include "symbols/elf/elf_file.h"
#include "symbols/symbol_table.h"

struct go_table;

/* NULL if the file has none. It points into the file. */
struct go_table *go_table_open(const struct elf_file *);
void go_table_free(struct go_table *);

void go_table_add_symbols(const struct go_table *, struct symbol_table *);

/* As program_line_spans(), but the names of the files are not interned. */
void go_table_add_lines(const struct go_table *, struct line_spans *);

struct go_frame {
	const char *name;
	const char *file;	   /* or NULL */
	unsigned line, first_line; /* of the code, and of the function's heading; 0 if unknown */
};

/* Fills in the functions at `address`, innermost first, and returns their number. The last is the one that
 * the others were inlined into. The functions stay the same up to `*valid_until`, which is only ever lowered.
 */
size_t go_table_frames(const struct go_table *, uint64_t address, struct go_frame *, size_t room,
		       uint64_t *valid_until);
