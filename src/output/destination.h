/* Where an output goes: a file, compressed or not. Pieces are compressed apart and in parallel, yet make
 * one gzip member, since Perfetto reads no more than one. */
#pragma once

#include "base/buffer.h"
#include "base/output_file.h"

/* A part of an output, and its compressed form. All zeros is an empty one. */
struct piece {
	struct buffer bytes, packed;
	uint32_t checksum;
};

void piece_free(struct piece *);

struct destination {
	struct output_file file;
	bool is_gzip, is_pipe;
	unsigned columns, rows; /* of a terminal; 0 for anything else */
	uint32_t checksum;
	uint64_t plain_size;

	/* A writer that is not parallel appends to `own.bytes`, and calls destination_spill() now and then.
	 */
	struct piece own;
};

bool destination_open(struct destination *, const char *path, bool is_gzip, struct error *);

/* Compresses the piece, if the destination is compressed. Safe for threads. */
void destination_pack(const struct destination *, struct piece *);

/* Writes a packed piece, and empties it. */
void destination_write(struct destination *, struct piece *);

/* These write `own`: the first only if it has grown large. */
void destination_spill(struct destination *);
void destination_flush(struct destination *);

/* Whether it is a plain file of perfreel's own making, whose start can be written again. */
static inline bool destination_can_rewrite(const struct destination *destination)
{
	return destination->file.target && !destination->is_gzip;
}

/* Flushes `own`, and replaces the first `size` bytes. */
void destination_rewrite_start(struct destination *, const void *bytes, size_t size);

/* Writes the last bytes; output_file_commit() then makes them appear. */
bool destination_end(struct destination *, struct error *);
void destination_close(struct destination *);
