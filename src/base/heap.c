#include "base/heap.h"

#include <stdbool.h>

static bool precedes(const struct heap_item *a, const struct heap_item *b)
{
	return a->key != b->key ? a->key < b->key : a->tie_break < b->tie_break;
}

void heap_push(struct heap *heap, struct heap_item item)
{
	vector_reserve(heap, 1);
	size_t hole = heap->count++;
	for (; hole && precedes(&item, &heap->at[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap->at[hole] = heap->at[(hole - 1) / 2];
	heap->at[hole] = item;
}

struct heap_item heap_pop(struct heap *heap)
{
	struct heap_item smallest = heap->at[0], last = heap->at[--heap->count];
	size_t hole = 0;
	for (size_t child; (child = 2 * hole + 1) < heap->count; hole = child) {
		child += child + 1 < heap->count && precedes(&heap->at[child + 1], &heap->at[child]);
		if (!precedes(&heap->at[child], &last))
			break;
		heap->at[hole] = heap->at[child];
	}
	heap->at[hole] = last;
	return smallest;
}
