/* A hash map from a pair of integers to a value that is not zero. All zeros is an empty map. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t first, second;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

void map_grow(struct map *);
void map_clear(struct map *);
void map_free(struct map *);

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
	uint64_t hash = (first ^ second * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static inline struct map_entry *map_probe(const struct map *map, uint64_t first, uint64_t second)
{
	for (uint64_t slot = hash_pair(first, second);; slot++) {
		struct map_entry *entry = &map->entries[slot & (map->capacity - 1)];
		if ((entry->first == first && entry->second == second) || !entry->value)
			return entry;
	}
}

/* Zero if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t first, uint64_t second)
{
	return map->count ? map_probe(map, first, second)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t first, uint64_t second)
{
	return map->count ? map_probe(map, first, second)->pointer : NULL;
}

/* The key's entry. A new one has the value zero, which the caller changes before using the map again. */
static inline struct map_entry *map_put(struct map *map, uint64_t first, uint64_t second)
{
	if (unlikely(2 * map->count >= map->capacity))
		map_grow(map);
	struct map_entry *entry = map_probe(map, first, second);
	if (unlikely(!entry->value)) {
		entry->first = first;
		entry->second = second;
		map->count++;
	}
	return entry;
}

/* Points `entry` at each entry in turn, in no useful order. */
#define map_each(entry, map)                                                                              \
	for (struct map_entry *entry = (map)->entries; entry && entry < (map)->entries + (map)->capacity; \
	     entry++)                                                                                     \
		if (entry->value)
