/* Loads a library when it is first needed. Some bring dozens of others along, and linking to them would slow
 * down the start of every run. */
#pragma once

#include <stddef.h>

struct imported_function {
	const char *name;
	void *pointer; /* to the function pointer that is to be set */
};

/* Declares a member that points to a library's function, and lists such a member for shared_library_load().
 */
#define IMPORTED(function) \
	__typeof__(function) *function /* NOLINT(bugprone-macro-parentheses): a declaration */
#define IMPORT(table, function)               \
	{                                     \
#function, &(table)->function \
	}

/* Returns NULL, or why it failed, to be freed. The library stays loaded. */
char *shared_library_load(const char *file_name, const struct imported_function *, size_t count);
