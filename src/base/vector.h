/* A growable array of any type. All zeros is an empty one. The macros evaluate `vector` more than once. */
#pragma once

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

#define VECTOR(type)                    \
	struct {                        \
		type *at;               \
		size_t count, capacity; \
	}

/* Returns `items`, moved if need be to hold `needed` of them. */
__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t needed, size_t size);
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

int compare_u64(const void *, const void *);

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->at))

#define vector_reserve(vector, extra)                                                                     \
	((void)(unlikely(!(vector)->at || (extra) > (vector)->capacity - (vector)->count) &&              \
		((vector)->at = vector_grow((vector)->at, &(vector)->capacity, (vector)->count + (extra), \
					    vector_item_size(vector)))))

#define vector_push(vector, ...)                               \
	do {                                                   \
		vector_reserve(vector, 1);                     \
		(vector)->at[(vector)->count] = (__VA_ARGS__); \
		(vector)->count++;                             \
	} while (0)

#define vector_append(vector, items, extra)                                                                  \
	do {                                                                                                 \
		size_t appended_ = (extra);                                                                  \
		vector_reserve(vector, appended_);                                                           \
		if (appended_)                                                                               \
			memcpy((vector)->at + (vector)->count, items, appended_ * vector_item_size(vector)); \
		(vector)->count += appended_;                                                                \
	} while (0)

/* Grows the vector with zeros until it has `wanted` items. */
#define vector_extend_to(vector, wanted)                                                              \
	do {                                                                                          \
		if (unlikely((size_t)(wanted) > (vector)->count)) {                                   \
			size_t added_ = (size_t)(wanted) - (vector)->count;                           \
			vector_reserve(vector, added_);                                               \
			memset((vector)->at + (vector)->count, 0, added_ * vector_item_size(vector)); \
			(vector)->count += added_;                                                    \
		}                                                                                     \
	} while (0)

#define vector_last(vector) ((vector)->at[(vector)->count - 1])
#define vector_sort(vector, compare) \
	sort_items((vector)->at, (vector)->count, vector_item_size(vector), compare)
#define vector_free(vector) \
	(free((vector)->at), (vector)->at = NULL, (vector)->count = (vector)->capacity = 0)

/* Points `item` at each element in turn. */
#define vector_each(item, vector)                                                                           \
	for (__typeof__(*(vector)->at) *item = (vector)->at; item && item < (vector)->at + (vector)->count; \
	     item++)

/* Binary search: how many of `count` sorted items meet `condition`, which looks at the item of `index`. */
#define count_while(index, count, condition)                      \
	({                                                        \
		size_t low_ = 0, high_ = (count);                 \
		while (low_ < high_) {                            \
			size_t index = low_ + (high_ - low_) / 2; \
			if (condition)                            \
				low_ = index + 1;                 \
			else                                      \
				high_ = index;                    \
		}                                                 \
		low_;                                             \
	})
