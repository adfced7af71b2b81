/* Symbols that a recording carries itself, as those of Android's simpleperf do. They are only those of the
 * functions that were sampled, and serve where the program is missing or stripped. */
#pragma once

#include "symbols/symbol_table.h"

struct embedded_symbols {
	VECTOR(struct symbol)
	symbols;		/* at the linker's addresses; of a kernel and a JIT at those of the run */
	uint64_t bias;		/* an offset in the file plus this is its address */
	const char *shown_name; /* in place of the file's, or NULL */
	const void *source;	/* of a copy: what was copied last */
};

struct program;

/* Copies them. Recordings of one build each add those that they have. */
void embedded_symbols_attach(struct program *, const struct embedded_symbols *);

/* Fills in a program that has no file from them, if there are any. */
void embedded_symbols_load(struct program *);
