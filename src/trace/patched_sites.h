/* The places in programs whose code changed during a recording, by a kernel patch or a JIT. No block extends
 * or links into such a place. So the graph around it stays valid, and the flow looks up its code anew, for
 * the current time, whenever it gets there. */
#pragma once

#include "recording/recording.h"

struct patched_site {
	const struct program *program;
	uint64_t start, end;
};

struct patched_sites {
	VECTOR(struct patched_site) list; /* in order, and apart */
	VECTOR(uint64_t) times;		  /* of all changes, in order */
};

struct patched_sites patched_sites_find(const struct recording_set *);
void patched_sites_free(struct patched_sites *);

/* The first address from `address` on that is in a site, or UINT64_MAX. */
uint64_t patched_sites_next(const struct patched_sites *, const struct program *, uint64_t address);
