/* The list of kernel symbols that /proc/kallsyms gives. */
#pragma once

#include "symbols/symbol_table.h"

struct kallsyms_entry {
	uint64_t address;
	const char *name;
	const char *module; /* "" for the kernel's own */
	char type;	    /* as in nm */
};

struct kallsyms {
	struct kallsyms_entry *at;
	size_t count, capacity;
	struct symbol_table own; /* of the kernel's own functions, if it was filled ahead */
};

/* Appends the functions, whose strings are cut out of `text`. Those with hidden addresses are left out. */
void kallsyms_parse(char *text, struct kallsyms *);

/* The address of one of the kernel's own, or 0. */
uint64_t kallsyms_address(const struct kallsyms *, const char *name);

/* Fills a table with the functions of `module`, and returns the lowest address, or 0 if there are none. */
uint64_t kallsyms_fill(const struct kallsyms *, const char *module, struct symbol_table *);

/* Hands over the table of the kernel's own functions. */
struct symbol_table kallsyms_take_own(struct kallsyms *);

/* Leaves it empty. */
void kallsyms_free(struct kallsyms *);
