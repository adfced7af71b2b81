/* A CPU may trace instructions before it knows that they count, and commit or cancel them later. This holds
 * elements back until then. Most CPUs have a depth of 0, and trace only what is certain. */
#pragma once

#include "trace/etm/element.h"

struct speculation {
	uint32_t most; /* P0 elements can be uncommitted at once; more commit the oldest */
	uint64_t depth;
	struct etm_elements waiting;
	struct etm_elements committed; /* the caller takes these away */
};

void speculation_add(struct speculation *, struct etm_element);

/* Commits the oldest P0 elements, or cancels the newest. Both are false if there are not so many. */
bool speculation_commit(struct speculation *, uint64_t count);
bool speculation_cancel(struct speculation *, uint64_t count);

/* The newest atom went the other way. False if there is none. */
bool speculation_mispredict(struct speculation *);

/* Cancels all that is uncommitted, and commits `last`. */
void speculation_end(struct speculation *, struct etm_element last);

void speculation_free(struct speculation *);
