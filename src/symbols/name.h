/* Takes a function's name apart, as demanglers and runtimes spell it for C, C++, Rust, Go, Java, Python and
 * JavaScript. Any text parses: what is not understood counts as an identifier. */
#pragma once

#include "base/vector.h"

/* Each is a bit, so that a set of them says what to leave out. */
enum name_part_kind {
	NAME_IDENTIFIER = 0,		  /* with the "::", "." or "/" after it, if it is a scope's */
	NAME_RETURN_TYPE = 1 << 0,	  /* "int ", and "virtual thunk to " */
	NAME_TEMPLATE_ARGUMENTS = 1 << 1, /* also all but T of Rust's <T as Trait> */
	NAME_PARAMETERS = 1 << 2,	  /* with qualifiers: "(int) const" */
	NAME_ABI_TAG = 1 << 3,		  /* "[abi:cxx11]", and the address in a Java lambda's name */
	NAME_CLONE_SUFFIX = 1 << 4,	  /* ".isra.0", " [clone .part.1]", ".llvm.123", and Rust's hash */
	NAME_IMPLICIT_SCOPE = 1 << 5,	 /* which source code omits: "(anonymous namespace)::", "__cxx11::" */
	NAME_RUNTIME_PREFIX = 1 << 6,	 /* "py::", "JS:*", and the L and ; around a Java class */
	NAME_LOCATION = 1 << 7,		 /* the source file that such a runtime appends */
	NAME_DECORATIONS = (1 << 8) - 1, /* all of the above */
};

struct name_part {
	const char *text;
	size_t length;
	enum name_part_kind kind;
	unsigned scope; /* how many scopes lie before it */
};

/* Its parts point into the text, and in order they spell all of it. */
struct parsed_name {
	VECTOR(struct name_part) parts;
	unsigned kinds; /* that occur */

	/* How many scopes lie before the function's own name. A closure has none of its own, so its name
	 * starts with that of the function around it. */
	unsigned outer_scopes;
};

struct parsed_name name_parse(const char *text);
void parsed_name_free(struct parsed_name *);

/* The name without the parts of the `omitted` kinds, and without its first `omitted_scopes`. To be freed. */
char *name_spell(const struct parsed_name *, unsigned omitted, unsigned omitted_scopes);

/* Parses and spells in one step: name_without(text, NAME_CLONE_SUFFIX) is what a clone was made from. */
char *name_without(const char *text, unsigned omitted);
