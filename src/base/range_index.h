/* An index of address ranges that were made one after another and may cover each other, as mappings do. It
 * finds the range that was on top at an address when only the first so many existed. All zeros is an empty
 * index. */
#pragma once

#include "base/vector.h"

struct range_index {
	VECTOR(uint64_t) ends; /* two for each range, until it is finished */

	/* A segment tree over the gaps between `bounds`. Node n holds the numbers of the ranges that
	 * cover it, in order: members[first_member[n]] up to members[first_member[n + 1]]. */
	VECTOR(uint64_t) bounds;
	uint32_t *first_member, *members;
};

/* Ranges are numbered from 0, as they are added. */
void range_index_add(struct range_index *, uint64_t start, uint64_t end);
void range_index_finish(struct range_index *);
void range_index_free(struct range_index *);

enum { NO_RANGE = -1 };

struct ranges_over {
	int64_t last_made, next_to_come; /* or NO_RANGE */
};

/* Of the ranges that hold `address`: the last among the first `made`, and the first among the rest. */
struct ranges_over range_index_find(const struct range_index *, uint64_t address, size_t made);
