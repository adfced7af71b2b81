/* Which function covers an address. Sources add what they know, overlapping or not, and
 * symbol_table_finish() settles it. All zeros is an empty table. */
#pragma once

#include "base/names.h"

#include <stdbool.h>

enum symbol_binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL }; /* the better name last */

struct symbol {
	uint64_t start, end; /* equal for a label, which runs to whatever comes next */
	const char *name;    /* NULL if only its bounds are known; must outlive the table */
	uint32_t whole;	     /* the index of its function: its own, but for a cold part */
	uint16_t unit;	     /* tells local names of different source files apart */
	uint8_t binding;
	bool is_stub : 1;
	bool is_ifunc : 1; /* its code picks the function that is really called */
};

struct symbol_table {
	VECTOR(struct symbol) symbols; /* by start, once finished */
	VECTOR(struct symbol) aliases; /* the other symbols at those starts */
	VECTOR(struct symbol) labels, unnamed;
	struct names names; /* for names that have no other home */
	uint64_t named_bytes;
	_Atomic uint32_t
		*functions; /* by symbol: its function's id, once program_function() has asked for that */
};

void symbol_table_add(struct symbol_table *, struct symbol);

/* A last label runs to `code_end`. */
void symbol_table_finish(struct symbol_table *, uint64_t code_end);
void symbol_table_free(struct symbol_table *);

/* The symbol that covers `address`, or NULL. Either way the answer holds up to `*valid_until`. */
const struct symbol *symbol_table_find(const struct symbol_table *, uint64_t address, uint64_t *valid_until);
