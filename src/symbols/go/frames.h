/* The inlined functions and the lines of a Go program that has no DWARF. Safe for threads. */
#pragma once

#include "symbols/dwarf/inlines.h"

/* As program_inlined_positions(), for a program that has a Go table. `positions` may be NULL. */
void go_inlined(struct program *, uint64_t address, struct inlined_chain *,
		struct source_position *positions);

/* Likewise program_line() and program_line_spans(). */
struct source_position go_line(struct program *, uint64_t address);
struct line_spans go_line_spans(struct program *);
