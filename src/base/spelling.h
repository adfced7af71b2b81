/* Finds what a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

/* Start with only `typed` set, and offer each right word. `nearest` stays NULL unless one is near. */
struct spelling {
	const char *typed;
	const char *nearest;
	size_t distance;
};

void spelling_offer(struct spelling *, const char *word);

/* For the end of a message: "; did you mean PREFIXnearest?", or "". To be freed. */
char *spelling_hint(const struct spelling *, const char *prefix);
