#include "output/destination.h"

#include "output/deflate.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

void piece_free(struct piece *piece)
{
	buffer_free(&piece->bytes);
	buffer_free(&piece->packed);
}

bool destination_open(struct destination *destination, const char *path, bool is_gzip, struct error *error)
{
	*destination = (struct destination){.is_gzip = is_gzip};
	if (!output_file_open(&destination->file, path, error))
		return false;
	int descriptor = destination->file.descriptor;
	struct stat status;
	struct winsize size;
	destination->is_pipe = fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode);
	if (isatty(descriptor) && ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
		destination->columns = size.ws_col ? size.ws_col : 80;
		destination->rows = size.ws_row ? size.ws_row : 24;
	}
	return true;
}

void destination_pack(const struct destination *destination, struct piece *piece)
{
	if (destination->is_gzip && piece->bytes.count)
		piece->checksum = deflate_part(&piece->bytes, &piece->packed);
}

static void begin_gzip(struct destination *destination)
{
	static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3 /* Unix */};
	if (!destination->file.size)
		output_file_write(&destination->file, header, sizeof header);
}

void destination_write(struct destination *destination, struct piece *piece)
{
	if (destination->is_gzip && piece->bytes.count) {
		begin_gzip(destination);
		destination->checksum = (uint32_t)crc32_combine(destination->checksum, piece->checksum,
								(z_off_t)piece->bytes.count);
		output_file_write(&destination->file, piece->packed.at, piece->packed.count);
	} else {
		output_file_write(&destination->file, piece->bytes.at, piece->bytes.count);
	}
	destination->plain_size += piece->bytes.count;
	piece->bytes.count = piece->packed.count = 0;
}

void destination_flush(struct destination *destination)
{
	destination_pack(destination, &destination->own);
	destination_write(destination, &destination->own);
}

void destination_spill(struct destination *destination)
{
	if (destination->own.bytes.count >= 1 << 20)
		destination_flush(destination);
}

void destination_rewrite_start(struct destination *destination, const void *bytes, size_t size)
{
	destination_flush(destination);
	if (!destination->file.failure &&
	    pwrite(destination->file.descriptor, bytes, size, 0) != (ssize_t)size)
		destination->file.failure = errno;
}

bool destination_end(struct destination *destination, struct error *error)
{
	destination_flush(destination);
	if (destination->is_gzip) {
		uint8_t trailer[10] = {3, 0}; /* a last block, empty */
		for (unsigned i = 0; i < 4; i++) {
			trailer[2 + i] = (uint8_t)(destination->checksum >> 8 * i);
			trailer[6 + i] = (uint8_t)(destination->plain_size >> 8 * i);
		}
		begin_gzip(destination);
		output_file_write(&destination->file, trailer, sizeof trailer);
	}
	return output_file_check(&destination->file, error);
}

void destination_close(struct destination *destination)
{
	output_file_close(&destination->file);
	piece_free(&destination->own);
}
