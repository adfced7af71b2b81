#include "base/unpack.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { STEP = RECOGNITION_SIZE, MOST_LAYERS = 3, LARGEST_RATIO = 1000, ALWAYS_ALLOWED = 64 << 20 };

enum unpack_outcome { GOES_ON, MAY_END, IS_DAMAGED };

struct unpacker {
	ZSTD_inBuffer from;
	ZSTD_outBuffer to;
	z_stream gzip; /* each kind of state is made on first use */
	ZSTD_DCtx *zstd;
	iconv_t utf16;
	file_recognizer *is_wanted;
	uint64_t given_size; /* of the outermost layer, since the ratios of layers multiply */
};

static enum unpack_outcome step_gzip(struct unpacker *unpacker)
{
	enum { WITH_GZIP_HEADER = 16 };
	z_stream *stream = &unpacker->gzip;
	if (!stream->state && inflateInit2(stream, MAX_WBITS + WITH_GZIP_HEADER) != Z_OK)
		out_of_memory();
	stream->next_in = (const Bytef *)unpacker->from.src + unpacker->from.pos;
	stream->avail_in = (uInt)(unpacker->from.size - unpacker->from.pos);
	stream->next_out = (Bytef *)unpacker->to.dst + unpacker->to.pos;
	stream->avail_out = (uInt)(unpacker->to.size - unpacker->to.pos);
	int result = inflate(stream, Z_NO_FLUSH);
	unpacker->from.pos = unpacker->from.size - stream->avail_in;
	unpacker->to.pos = unpacker->to.size - stream->avail_out;
	if (result == Z_STREAM_END)
		return inflateReset(stream) == Z_OK ? MAY_END : IS_DAMAGED;
	return result == Z_OK || result == Z_BUF_ERROR ? GOES_ON : IS_DAMAGED;
}

static enum unpack_outcome step_zstd(struct unpacker *unpacker)
{
	if (!unpacker->zstd)
		unpacker->zstd = ZSTD_createDCtx();
	if (!unpacker->zstd)
		out_of_memory();
	size_t result = ZSTD_decompressStream(unpacker->zstd, &unpacker->to, &unpacker->from);
	return ZSTD_isError(result) ? IS_DAMAGED : result ? GOES_ON : MAY_END;
}

/* What `ssh host perf script > file` makes in PowerShell. */
static enum unpack_outcome step_utf16(struct unpacker *unpacker)
{
	iconv_t opened = unpacker->utf16 ? unpacker->utf16 : iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)opened == -1)
		return IS_DAMAGED;
	unpacker->utf16 = opened;
	char *from = (char *)unpacker->from.src + unpacker->from.pos,
	     *to = (char *)unpacker->to.dst + unpacker->to.pos;
	size_t left = unpacker->from.size - unpacker->from.pos, room = unpacker->to.size - unpacker->to.pos;
	bool is_damaged = iconv(opened, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ;
	unpacker->from.pos = unpacker->from.size - left;
	unpacker->to.pos = unpacker->to.size - room;
	return is_damaged ? IS_DAMAGED : left ? GOES_ON : MAY_END;
}

static const struct wrapping {
	const char *name, *magic;
	enum unpack_outcome (*step)(struct unpacker *);
} wrappings[] = {
	{"gzip", "\x1f\x8b\x08", step_gzip},	 {"zstd", "\x28\xb5\x2f\xfd", step_zstd},
	{"zstd", "\x50\x2a\x4d\x18", step_zstd}, /* pzstd starts with a frame to skip */
	{"UTF-16", "\xff\xfe", step_utf16},	 {"UTF-16", "\xfe\xff", step_utf16},
};

static const struct wrapping *wrapping_of(struct cursor start)
{
	for (const struct wrapping *wrapping = wrappings; wrapping < wrappings + COUNT_OF(wrappings);
	     wrapping++)
		if (cursor_left(&start) >= strlen(wrapping->magic) &&
		    memcmp(start.at, wrapping->magic, strlen(wrapping->magic)) == 0)
			return wrapping;
	return NULL;
}

static bool fail_to_spool(const struct file *file, struct error *error)
{
	return fail(error,
		    "%s: cannot copy it to a temporary file: %s; set TMPDIR to a folder with room for it",
		    file->name, strerror(errno));
}

static void replace(struct file *file, int *descriptor)
{
	close(file->descriptor);
	file->descriptor = *descriptor;
	off_t size = lseek(*descriptor, 0, SEEK_END);
	file->size = (uint64_t)MAX(size, 0);
	*descriptor = -1;
}

bool file_spool(struct file *file, struct error *error)
{
	AUTO_CLOSE int copy = open_unnamed(NULL);
	if (copy < 0 || !copy_fully(file->descriptor, copy))
		return fail_to_spool(file, error);
	replace(file, &copy);
	return true;
}

/* Unpacks from `*offset` until the output is full, or there is no more. Returns how the last step went. */
static enum unpack_outcome fill(struct unpacker *unpacker, const struct wrapping *wrapping,
				const struct file *file, uint64_t *offset, enum unpack_outcome outcome,
				struct error *error)
{
	AUTO_FREE char *packed = reallocate(NULL, STEP, 1);
	for (unpacker->to.pos = 0; unpacker->to.pos < unpacker->to.size && outcome != IS_DAMAGED;) {
		size_t size = (size_t)MIN(STEP / 4, file->size - *offset), before = unpacker->to.pos;
		if (!file_read(file, *offset, packed, size, error))
			return IS_DAMAGED;
		unpacker->from = (ZSTD_inBuffer){packed, size, 0};
		enum unpack_outcome next = wrapping->step(unpacker);
		*offset += unpacker->from.pos;
		if (!unpacker->from.pos && unpacker->to.pos == before && next != IS_DAMAGED)
			break;
		outcome = next;
	}
	return outcome;
}

static bool is_unwanted(const struct unpacker *unpacker, struct cursor start)
{
	return unpacker->is_wanted && !wrapping_of(start) && !unpacker->is_wanted(start);
}

static void copy_unpacked(struct unpacker *unpacker, const struct wrapping *wrapping, const struct file *file,
			  int copy, struct warnings *warnings, struct error *error)
{
	uint64_t offset = 0, total = 0;
	enum unpack_outcome outcome = GOES_ON;
	do {
		outcome = fill(unpacker, wrapping, file, &offset, outcome, error);
		struct cursor output = cursor_over(unpacker->to.dst, unpacker->to.pos, false);
		if (!write_fully(copy, output.at, cursor_left(&output)))
			fail_to_spool(file, error);
		if (!total && outcome != IS_DAMAGED && offset < file->size && is_unwanted(unpacker, output))
			return;
		total += cursor_left(&output);
		if (total > ALWAYS_ALLOWED + LARGEST_RATIO * MIN(offset, unpacker->given_size))
			error_set(error,
				  "%s: by offset %" PRIu64
				  " it has grown more than %d-fold; if that is right, unpack it yourself",
				  file->name, offset, LARGEST_RATIO);
	} while (unpacker->to.pos && outcome != IS_DAMAGED && !error_is_set(error));
	if (outcome != MAY_END && !error_is_set(error))
		warnings_add(warnings, "damaged_input",
			     "%s: its %s data is damaged or cut off at offset %" PRIu64
			     "; what comes before is converted",
			     file->name, wrapping->name, offset);
}

static bool unwrap(struct file *file, const struct wrapping *wrapping, file_recognizer *is_wanted,
		   uint64_t given_size, struct warnings *warnings, struct error *error)
{
	AUTO_CLOSE int copy = open_unnamed(NULL);
	if (copy < 0)
		return fail_to_spool(file, error);
	AUTO_FREE char *output = reallocate(NULL, STEP, 1);
	struct unpacker unpacker = {
		.to = {output, STEP, 0}, .is_wanted = is_wanted, .given_size = given_size};
	copy_unpacked(&unpacker, wrapping, file, copy, warnings, error);
	inflateEnd(&unpacker.gzip);
	ZSTD_freeDCtx(unpacker.zstd);
	if (unpacker.utf16)
		iconv_close(unpacker.utf16);
	replace(file, &copy);
	return !error_is_set(error);
}

struct cursor file_read_start(const struct file *file, struct buffer *storage, struct error *error)
{
	size_t size = (size_t)MIN(RECOGNITION_SIZE, file->size);
	storage->count = 0;
	if (file_read(file, 0, buffer_room(storage, size), size, error))
		storage->count = size;
	return cursor_over(storage->at, storage->count, false);
}

bool file_unpack(struct file *file, file_recognizer *is_wanted, struct warnings *warnings,
		 struct error *error)
{
	AUTO_BUFFER struct buffer storage = {0};
	uint64_t given_size = file->size;
	for (unsigned layers = 0; layers < MOST_LAYERS; layers++) {
		const struct wrapping *wrapping = wrapping_of(file_read_start(file, &storage, error));
		if (!wrapping || !unwrap(file, wrapping, is_wanted, given_size, warnings, error))
			break;
	}
	return !error_is_set(error);
}
