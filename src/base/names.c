#include "base/names.h"

static uint64_t hash_text(const char *text, size_t length)
{
	uint64_t hash = length;
	for (size_t at = 0; at < length; at += sizeof hash) {
		uint64_t word = 0;
		if (length - at >= sizeof word) /* a known size needs no call */
			memcpy(&word, text + at, sizeof word);
		else
			memcpy(&word, text + at, length - at);
		hash = hash_pair(hash, word);
	}
	return hash;
}

/* NULL if the text is not there, with the key that it would get. */
static const char *look_up(const struct names *names, const char *text, size_t length, struct map_entry *key)
{
	for (*key = (struct map_entry){.first = hash_text(text, length)};; key->second++) {
		const char *known = map_get_pointer(&names->by_hash, key->first, key->second);
		if (!known || (strncmp(known, text, length) == 0 && !known[length]))
			return known;
	}
}

const char *names_find(const struct names *names, const char *text, size_t length)
{
	return look_up(names, text, strnlen(text, length), &(struct map_entry){0});
}

const char *names_intern(struct names *names, const char *text, size_t length)
{
	struct map_entry key;
	length = strnlen(text, length);
	const char *known = look_up(names, text, length, &key);
	if (known)
		return known;
	return map_put(&names->by_hash, key.first, key.second)->pointer =
		       arena_copy_text(&names->arena, text, length);
}

void names_free(struct names *names)
{
	map_free(&names->by_hash);
	arena_free(&names->arena);
}
