#include "base/xz.h"

#include <lzma.h>

enum { STEP = 1 << 16, MOST_STATE = 1 << 28, LARGEST_UNPACKED = 1 << 28 };

bool is_xz(struct cursor bytes)
{
	static const char magic[] = "\xfd"
				    "7zXZ";
	return cursor_left(&bytes) >= sizeof magic && memcmp(bytes.at, magic, sizeof magic) == 0;
}

bool xz_unpack(struct cursor packed, struct buffer *unpacked)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MOST_STATE, 0);
	stream.next_in = packed.at;
	stream.avail_in = cursor_left(&packed);
	while (result == LZMA_OK && unpacked->count < LARGEST_UNPACKED) {
		stream.next_out = (uint8_t *)buffer_room(unpacked, STEP);
		stream.avail_out = STEP;
		result = lzma_code(&stream, LZMA_FINISH);
		buffer_commit(unpacked, (char *)stream.next_out);
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}
