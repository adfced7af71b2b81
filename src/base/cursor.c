#include "base/cursor.h"

static uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte;
	do {
		byte = cursor_u8(cursor);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
}

uint64_t cursor_uleb128(struct cursor *cursor)
{
	return read_leb128(cursor, false);
}

int64_t cursor_sleb128(struct cursor *cursor)
{
	return (int64_t)read_leb128(cursor, true);
}

const char *cursor_text(struct cursor *cursor)
{
	const uint8_t *text =
		cursor_bytes(cursor, strnlen((const char *)cursor->at, cursor_left(cursor)) + 1);
	return text ? (const char *)text : "";
}
