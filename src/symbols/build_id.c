#include "symbols/build_id.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

struct build_id build_id_from(const void *bytes, size_t size)
{
	static const struct build_id none;
	struct build_id id = {.size = (uint8_t)MIN(size, BUILD_ID_CAPACITY)};
	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return memcmp(id.bytes, none.bytes, sizeof id.bytes) == 0 ? none : id;
}

struct build_id build_id_parse(const char *text)
{
	enum { FEWEST_BYTES = 4 };
	uint8_t bytes[BUILD_ID_CAPACITY];
	size_t size = MIN(strspn(text, "0123456789abcdefABCDEF") / 2, sizeof bytes);
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
	return build_id_from(bytes, size >= FEWEST_BYTES ? size : 0);
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

struct build_id_text show_build_id(const struct build_id *id)
{
	static const char digits[] = "0123456789abcdef";
	struct build_id_text shown = {0};
	for (size_t i = 0; i < id->size; i++) {
		shown.text[2 * i] = digits[id->bytes[i] >> 4];
		shown.text[2 * i + 1] = digits[id->bytes[i] & 15];
	}
	return shown;
}
