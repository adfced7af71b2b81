#include "output/deflate.h"

enum { OUTPUT_STEP = 1 << 18 };

#ifdef HAVE_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

static void pack(struct isal_zstream *stream, size_t size, uint16_t flush, struct buffer *packed)
{
	stream->avail_in = (uint32_t)size;
	stream->flush = flush;
	do {
		stream->next_out = (uint8_t *)buffer_room(packed, OUTPUT_STEP);
		stream->avail_out = OUTPUT_STEP;
		isal_deflate(stream);
		buffer_commit(packed, (char *)stream->next_out);
	} while (stream->avail_in || !stream->avail_out);
}

uint32_t deflate_part(const struct buffer *plain, struct buffer *packed)
{
	AUTO_FREE struct isal_zstream *stream = reallocate(NULL, 1, sizeof *stream);
	AUTO_FREE uint8_t *tables = reallocate(NULL, 1, ISAL_DEF_LVL1_DEFAULT);
	isal_deflate_init(stream);
	stream->level = 1;
	stream->level_buf = tables;
	stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
	stream->next_in = (uint8_t *)plain->at;

	/* Given the very first byte, ISA-L's main loop hashes the address of `stream`, and now and then the
	 * output differs from run to run. A few bytes on their own take another path. */
	size_t lead = MIN(plain->count, 4);
	pack(stream, lead, SYNC_FLUSH, packed);
	pack(stream, plain->count - lead, FULL_FLUSH, packed);
	return crc32_gzip_refl(0, (const uint8_t *)plain->at, plain->count);
}

#else
#include <zlib.h>

uint32_t deflate_part(const struct buffer *plain, struct buffer *packed)
{
	z_stream stream = {.next_in = (Bytef *)plain->at, .avail_in = (uInt)plain->count};
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	do {
		stream.next_out = (Bytef *)buffer_room(packed, OUTPUT_STEP);
		stream.avail_out = OUTPUT_STEP;
		deflate(&stream, Z_SYNC_FLUSH);
		buffer_commit(packed, (char *)stream.next_out);
	} while (!stream.avail_out);
	deflateEnd(&stream);
	return (uint32_t)crc32_z(0, (const Bytef *)plain->at, plain->count);
}
#endif
