#include "base/map.h"

#include "base/memory.h"

#include <string.h>

void map_grow(struct map *map)
{
	struct map old = *map;
	map->capacity = MAX(2 * old.capacity, 16);
	/* Fresh pages from calloc() would fault twice: when they are probed, and when they are written. */
	map->entries = reallocate(NULL, map->capacity, sizeof *map->entries);
	memset(map->entries, 0, map->capacity * sizeof *map->entries);
	map->count = 0;
	map_each (entry, &old) {
		*map_probe(map, entry->first, entry->second) = *entry;
		map->count++;
	}
	free(old.entries);
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->entries, 0, map->capacity * sizeof *map->entries);
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){0};
}
