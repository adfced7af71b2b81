#include "output/protobuf.h"

#include "base/text.h"

#include <endian.h>

/* One byte was left for the length, which is nearly always enough. */
void proto_end(struct buffer *out, size_t start)
{
	char length[LONGEST_VARINT];
	size_t size = out->count - start, extra = (size_t)(put_varint(length, size) - length) - 1;
	if (extra) {
		buffer_room(out, extra);
		memmove(out->at + start + extra, out->at + start, size);
		out->count += extra;
		memcpy(out->at + start, length + 1, extra);
	}
	out->at[start - 1] = length[0];
}

void proto_fixed(struct buffer *out, unsigned field, uint64_t value)
{
	proto_varint(out, PROTO_TAG(field, WIRE_64_BITS));
	for (unsigned shift = 0; shift < 64; shift += 8)
		buffer_add_byte(out, (char)(value >> shift));
}

void proto_double(struct buffer *out, unsigned field, double value)
{
	uint64_t bits;
	memcpy(&bits, &value, sizeof bits);
	proto_fixed(out, field, bits);
}

void proto_text(struct buffer *out, unsigned field, const char *text)
{
	size_t start = proto_begin(out, field);
	add_printable(out, text);
	proto_end(out, start);
}
