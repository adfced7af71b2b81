/* What stays of a function's name from one build or run to the next. Functions that agree in it count as one.
 */
#pragma once

#include "analysis/compare/runs.h"

#define UNNAMED_FUNCTIONS "[unnamed functions]" /* all of one program */

/* Its texts are interned. */
struct identity {
	const char *
		name; /* without a clone's suffix or a JIT's tier; of an IFUNC's variant, that of the IFUNC */
	const char *program;	/* without a JIT's pid */
	const char *shown_name; /* as it was, unless it is only an address */
	bool is_variant;
};

/* `knows_ifuncs` says that both sides have them from their symbols, as a table does not. */
struct identity identity_of(struct names *, const struct run_function *, bool knows_ifuncs);

/* Whether they are one function, which the compiler has specialized or split in different ways. */
bool identity_is_other_clone(const struct identity *, const struct identity *);

bool program_name_is_of_kernel(const char *);

/* In glibc's dynamic linker, or the part of it that a static program has. */
bool identity_is_in_linker(const struct identity *);
