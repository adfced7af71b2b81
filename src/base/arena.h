/* Many small objects that are freed together. All zeros is an empty arena. */
#pragma once

#include "base/vector.h"

struct arena {
	VECTOR(char *) slabs;
	char *next;
	size_t left;
};

/* Zeroed, and aligned for pointers. */
__attribute__((returns_nonnull)) void *arena_allocate(struct arena *, size_t size);
__attribute__((returns_nonnull)) char *arena_copy_text(struct arena *, const char *text, size_t length);
void arena_free(struct arena *);
