/* The other names that a function is called by: the symbols at its address, and the IFUNCs that can pick it,
 * as memcpy picks __memmove_avx_unaligned_erms. Each program is indexed when it is first asked about. */
#pragma once

#include "symbols/function.h"

/* All zeros is empty. */
struct aliases {
	struct map by_program, with_ifuncs;
	struct names names;
	struct programs *copies; /* of the programs that text names, or NULL */
};

struct symbol_names {
	const char **at;
	size_t count, capacity;
};

/* Appends them, mangled and in no useful order. They last as long as `aliases` and the program. */
void aliases_find(struct aliases *, const struct function *, struct symbol_names *found);

/* The IFUNC that can pick the function, or NULL. It reads no program that the conversion has not. */
const char *aliases_find_ifunc(struct aliases *, const struct function *);
void aliases_free(struct aliases *);

/* For a symbol that perf printed, where it is known to pick an odd alias: the usual one, to be freed. Else
 * NULL. */
char *usual_alias(const struct program *, const char *symbol);
