#include "base/names.h"

static uint64_t hash_text(const char *text, size_t length)
{
	uint64_t hash = length;
	for (size_t at = 0; at < length; at += sizeof hash) {
		uint64_t word = 0;
		memcpy(&word, text + at, MIN(sizeof word, length - at));
		hash = hash_pair(hash, word);
	}
	return hash;
}

const char *names_intern(struct names *names, const char *text, size_t length)
{
	length = strnlen(text, length);
	uint64_t hash = hash_text(text, length);
	for (uint64_t collisions = 0;; collisions++) {
		struct map_entry *entry = map_put(&names->by_hash, hash, collisions);
		if (!entry->pointer)
			return entry->pointer = arena_copy_text(&names->arena, text, length);
		const char *known = entry->pointer;
		if (strncmp(known, text, length) == 0 && !known[length])
			return known;
	}
}

void names_free(struct names *names)
{
	map_free(&names->by_hash);
	arena_free(&names->arena);
}
