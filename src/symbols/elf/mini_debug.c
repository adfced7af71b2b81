#include "symbols/elf/mini_debug.h"

#include "base/buffer.h"

#include <lzma.h>

enum { STEP = 1 << 16, LARGEST_UNPACKED = 1 << 28 };

bool mini_debug_open(const struct elf_file *program, struct elf_file *unpacked)
{
	struct elf_section section;
	lzma_stream stream = LZMA_STREAM_INIT;
	if (!elf_file_find_section(program, ".gnu_debugdata", &section) ||
	    lzma_stream_decoder(&stream, LARGEST_UNPACKED, 0) != LZMA_OK)
		return false;
	struct cursor packed = elf_section_bytes(program, &section);
	struct buffer bytes = {0};
	lzma_ret result = LZMA_OK;
	stream.next_in = packed.at;
	stream.avail_in = cursor_left(&packed);
	while (result == LZMA_OK && bytes.count < LARGEST_UNPACKED) {
		stream.next_out = (uint8_t *)buffer_room(&bytes, STEP);
		stream.avail_out = STEP;
		result = lzma_code(&stream, LZMA_FINISH);
		buffer_commit(&bytes, (char *)stream.next_out);
	}
	lzma_end(&stream);
	if (result == LZMA_STREAM_END)
		return elf_file_open_memory(unpacked, bytes.at, bytes.count, program->path);
	buffer_free(&bytes);
	return false;
}
