/* The source line of an address. A unit's line table is read when an address first falls in it, and only
 * once. Safe for threads. */
#pragma once

#include "symbols/function.h"

struct source_position {
	const char *file;      /* as the compiler named it, and interned; NULL if unknown */
	unsigned line, column; /* 0 if unknown, or if the code belongs to no one line */
};

/* In inlined code, this is the line in the innermost inlined function. inlines.h has the lines of the calls.
 */
struct source_position program_line(struct program *, uint64_t address);

/* The same, for a caller that holds the program's lock. */
struct source_position program_line_locked(struct program *, uint64_t address);

/* Whether any of the program's code has lines: in DWARF, or in Go's own table. */
bool program_has_lines(struct program *);

struct line_span {
	uint64_t start, end;
	struct source_position position;
};

struct line_spans {
	struct line_span *at;
	size_t count, capacity;
};

/* All code that has a line, by address and without overlaps. To be freed. */
struct line_spans program_line_spans(struct program *);

/* The MD5 of a file that a position named, or NULL if the compiler recorded none. */
const uint8_t *program_source_checksum(struct program *, const char *file);

struct line_index;
void line_index_free(struct line_index *);
