/* Code that changed while it was traced: what the kernel patched, and what a JIT wrote over. */
#pragma once

#include "recording/address_space.h"

struct patch {
	uint64_t address, time;
	const uint8_t *before, *after;
	uint16_t size_before, size_after;
};

/* The kernel's changes to its own code. All zeros is an empty list. */
struct patches {
	VECTOR(struct patch) by_address; /* and then by time */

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

enum { PATCHED_CODE_SIZE = 16 }; /* room for any instruction */

struct patched_code {
	uint8_t bytes[PATCHED_CODE_SIZE];
	size_t size;	  /* how many are known */
	uint64_t version; /* differs whenever the bytes at this address may */
};

/* The code at a virtual address in `mapping`, as it was at `time`. */
struct patched_code code_at_time(const struct patches *, const struct mapping *mapping, uint64_t address,
				 uint64_t time);
