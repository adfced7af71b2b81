/* What went wrong, in words for the user: the file, the place and the remedy. cli/ prints them. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

enum error_kind {
	ERROR_FAILURE, /* of an input, an output or the system */
	ERROR_USAGE,   /* the options are at fault */
	ERROR_EMPTY,   /* all went well, but there is nothing to convert */
};

/* Ends a conversion. All zeros is no error, and the first one set stays. */
struct error {
	enum error_kind kind;
	char message[2048];
};

PRINTF_LIKE(3) void error_set_as(enum error_kind, struct error *, const char *format, ...);
#define error_set(...) error_set_as(ERROR_FAILURE, __VA_ARGS__)

/* For `return fail(error, ...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_usage(...) (error_set_as(ERROR_USAGE, __VA_ARGS__), false)
#define fail_empty(...) (error_set_as(ERROR_EMPTY, __VA_ARGS__), false)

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
