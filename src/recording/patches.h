/* Changes that the kernel made to its own code while it was traced. All zeros is none. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct patch {
	uint64_t address, time;
	const uint8_t *before, *after;
	uint16_t size_before, size_after;
};

struct patches {
	VECTOR(struct patch) by_address; /* and then by time */
	VECTOR(uint64_t) times;
	size_t longest;
	struct arena bytes;
};

static inline size_t patch_size(const struct patch *patch)
{
	return MAX(patch->size_before, patch->size_after);
}

/* The bytes are copied. patches_finish() follows the last. */
void patches_add(struct patches *, struct patch);
void patches_finish(struct patches *);
void patches_free(struct patches *);

/* How many had been made at `time`. */
size_t patches_made_by(const struct patches *, uint64_t time);

enum { PATCHED_CODE_SIZE = 16 }; /* room for any instruction */

struct patched_code {
	uint8_t bytes[PATCHED_CODE_SIZE];
	size_t size;	  /* how many are known */
	uint64_t version; /* differs whenever the bytes at this address may */
};

/* The code at `address` as it was at `time`, given `size` bytes of it from any other time. */
struct patched_code patches_apply(const struct patches *, uint64_t time, uint64_t address,
				  const uint8_t *bytes, size_t size);
