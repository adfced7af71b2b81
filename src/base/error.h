/* What went wrong, in words for the user: the file, the place and the remedy. cli/ prints them. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

/* Ends a conversion. All zeros is no error, and the first one set stays. */
struct error {
	char message[2048];
};

PRINTF_LIKE(2) void error_set(struct error *, const char *format, ...);

/* For `return fail(error, ...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)

static inline bool error_is_set(const struct error *error)
{
	return error->message[0];
}

struct warning {
	const char *code; /* stable, and listed in the manual */
	char *message;
};

/* What a conversion got past. Not for parallel work, where the order would vary. */
struct warnings {
	VECTOR(struct warning) list;
};

/* A message that is there already is not added again, so a second pass over an input can warn freely. */
PRINTF_LIKE(3) void warnings_add(struct warnings *, const char *code, const char *format, ...);
bool warnings_have(const struct warnings *, const char *code);
void warnings_free(struct warnings *);
