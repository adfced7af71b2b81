#include "base/arena.h"

enum { FIRST_SLAB_SIZE = 4096, SLAB_DOUBLINGS = 8, ALIGNMENT = 8 };

void *arena_allocate(struct arena *arena, size_t size)
{
	size = (MAX(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	if (size > arena->left) {
		size_t slab_size = (size_t)FIRST_SLAB_SIZE << MIN(arena->slabs.count, SLAB_DOUBLINGS);
		arena->left = MAX(size, slab_size);
		arena->next = allocate_zeroed(arena->left, 1);
		vector_push(&arena->slabs, arena->next);
	}
	void *object = arena->next;
	arena->next += size;
	arena->left -= size;
	return object;
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_allocate(arena, length + 1), text, length);
}

void arena_free(struct arena *arena)
{
	vector_each (slab, &arena->slabs)
		free(*slab);
	vector_free(&arena->slabs);
	*arena = (struct arena){0};
}
