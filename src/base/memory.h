/* Allocation that does not return on failure, and clean-up bound to scope.
 * Running out of memory is the one error that ends the program outside cli/. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>
#include <stdlib.h>

_Noreturn void out_of_memory(void);

__attribute__((returns_nonnull, malloc)) void *allocate_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *old, size_t count, size_t size);
__attribute__((returns_nonnull, malloc)) char *copy_text(const char *text);
__attribute__((returns_nonnull, malloc)) PRINTF_LIKE(1) char *format_text(const char *format, ...);

#define NEW(type) ((type *)allocate_zeroed(1, sizeof(type)))

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

#define AUTO_FREE __attribute__((cleanup(free_indirect)))
