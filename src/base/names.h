/* Interned strings: equal texts get one pointer, which can then serve as a key. All zeros is empty. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct names {
	struct map by_hash; /* keyed by the hash, and by a counter for texts that collide */
	struct arena arena;
};

__attribute__((returns_nonnull)) const char *names_intern(struct names *, const char *text, size_t length);
void names_free(struct names *);

/* NULL if the text was never interned. */
const char *names_find(const struct names *, const char *text, size_t length);

static inline const char *names_intern_text(struct names *names, const char *text)
{
	return names_intern(names, text, strlen(text));
}
