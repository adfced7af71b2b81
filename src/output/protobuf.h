/* Writes protocol buffers. */
#pragma once

#include "base/buffer.h"

enum { LONGEST_VARINT = 10 };
enum wire_type { WIRE_VARINT, WIRE_64_BITS, WIRE_BYTES };

#define PROTO_TAG(field, wire_type) ((field) << 3 | (wire_type))

static inline char *put_varint(char *out, uint64_t value)
{
	for (; value > 127; value >>= 7)
		*out++ = (char)(value | 128);
	*out++ = (char)value;
	return out;
}

static inline char *put_number(char *out, unsigned field, uint64_t value)
{
	return put_varint(put_varint(out, PROTO_TAG(field, WIRE_VARINT)), value);
}

static inline void proto_varint(struct buffer *out, uint64_t value)
{
	buffer_commit(out, put_varint(buffer_room(out, LONGEST_VARINT), value));
}

static inline void proto_number(struct buffer *out, unsigned field, uint64_t value)
{
	proto_varint(out, PROTO_TAG(field, WIRE_VARINT));
	proto_varint(out, value);
}

/* Opens a nested message, or a packed list. The result goes to proto_end(). */
static inline size_t proto_begin(struct buffer *out, unsigned field)
{
	proto_varint(out, PROTO_TAG(field, WIRE_BYTES));
	buffer_add_byte(out, 0);
	return out->count;
}

void proto_end(struct buffer *, size_t start);
void proto_fixed(struct buffer *, unsigned field, uint64_t value);
void proto_double(struct buffer *, unsigned field, double value);

/* The text is made printable first. */
void proto_text(struct buffer *, unsigned field, const char *text);
