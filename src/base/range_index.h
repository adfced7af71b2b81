/* An index of address ranges that were made one after another and may cover each other, as mappings do. It
 * finds the range that was on top at an address when only the first so many existed. All zeros is an empty
 * index. */
#pragma once

#include "base/vector.h"

struct range_index {
	/* A segment tree over the gaps between `bounds`. Node n holds the numbers of the ranges that
	 * cover it, in order: members[first_member[n]] up to members[first_member[n + 1]]. */
	VECTOR(uint64_t) bounds;
	uint32_t *first_member, *members;
};

struct address_range {
	uint64_t start, end;
};

/* Indexes the ranges that `range_of` gives for the numbers from 0 up to `count`. */
void range_index_build(struct range_index *, const void *items, size_t count,
		       struct address_range (*range_of)(const void *items, size_t number));
void range_index_free(struct range_index *);

enum { NO_RANGE = -1 };

struct ranges_over {
	int64_t last_made, next_to_come; /* or NO_RANGE */
};

/* Of the ranges that hold `address`: the last among the first `made`, and the first among the rest. */
struct ranges_over range_index_find(const struct range_index *, uint64_t address, size_t made);
