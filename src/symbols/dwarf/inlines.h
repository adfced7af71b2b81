/* Which functions were inlined at an address, and where functions are defined. Safe for threads.
 * The first call opens the program's debug info, and each reads only what leads to its address. */
#pragma once

#include "symbols/dwarf/lines.h"

enum { DEEPEST_INLINING = 128 };

struct inlined_chain {
	function_id functions[DEEPEST_INLINING]; /* outermost first; the function they lie in is not one */
	size_t count;
	uint64_t valid_until; /* the same holds for the addresses up to this one */
	bool is_always_empty; /* nothing is inlined anywhere in that function; false if that is not known */
};

/* Also gives the function at `address` its file and line, so ask before any event names that. */
void program_inlined(struct program *, uint64_t address, struct inlined_chain *);

/* Appends the functions of a Java agent's "OUTER->INNER". */
void inlined_chain_from_arrows(struct functions *, struct program *, const char *names,
			       struct inlined_chain *);

/* The same, and where `address` is in the function it lies in and then in each of the chain's. */
void program_inlined_positions(struct program *, uint64_t address, struct inlined_chain *,
			       struct source_position positions[DEEPEST_INLINING + 1]);

/* Where the function at `address` is defined, or failing that the line of that address. */
struct source_position program_function_line(struct program *, uint64_t address);

/* Whether the debug info has a function there; also true if there is no debug info at all. */
bool program_has_source(struct program *, uint64_t address);

struct scopes;
void scopes_free(struct scopes *);
