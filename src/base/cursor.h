/* A bounded reader of binary data. A read past the end gives zeros and is remembered, so a parser
 * reads its fields in a straight line and checks `overrun` once. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at, *end;
	bool swapped; /* the data's byte order is not this machine's */
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool swapped)
{
	const uint8_t *start = bytes ? bytes : (const void *)"";
	return (struct cursor){.at = start, .end = start + size, .swapped = swapped, .overrun = false};
}

enum { IS_HOST_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

static inline bool cursor_is_big_endian(const struct cursor *cursor)
{
	return cursor->swapped != IS_HOST_BIG_ENDIAN;
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (unlikely(size > cursor_left(cursor))) {
		cursor->at = cursor->end;
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);
	if (likely(bytes))
		memcpy(to, bytes, size);
	else
		memset(to, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	uint8_t value;
	cursor_copy(cursor, &value, sizeof value);
	return value;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	uint16_t value;
	cursor_copy(cursor, &value, sizeof value);
	return unlikely(cursor->swapped) ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;
	cursor_copy(cursor, &value, sizeof value);
	return unlikely(cursor->swapped) ? __builtin_bswap32(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;
	cursor_copy(cursor, &value, sizeof value);
	return unlikely(cursor->swapped) ? __builtin_bswap64(value) : value;
}

/* Steps over `count` items of `size` bytes, and returns a cursor over them alone. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t count, uint64_t size)
{
	uint64_t total;
	if (__builtin_mul_overflow(count, size, &total))
		total = UINT64_MAX;
	const uint8_t *bytes = cursor_bytes(cursor, total);
	struct cursor part = cursor_over(bytes, bytes ? total : 0, cursor->swapped);
	part.overrun = !bytes;
	return part;
}

uint64_t cursor_uleb128(struct cursor *);
int64_t cursor_sleb128(struct cursor *);

/* Steps over a string and its NUL. Without a NUL it is an overrun, and the result is "". */
const char *cursor_text(struct cursor *);
