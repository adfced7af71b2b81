#include "base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
	enum { SMALLEST = 4 };
	*capacity = MAX(MAX(needed, SMALLEST), *capacity + *capacity / 2);
	return reallocate(items, *capacity, size);
}

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
