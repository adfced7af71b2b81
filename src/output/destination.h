/* Where an output goes: a file, compressed or not. Pieces are compressed apart and in parallel, yet make
 * one gzip member, since Perfetto reads no more than one. */
#pragma once

#include "base/buffer.h"
#include "base/output_file.h"

/* All zeros is an empty one. */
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
	struct piece
		own; /* for writers that work alone: append to `own.bytes`, and call destination_spill() */
};

bool destination_open(struct destination *, const char *path, bool is_gzip, struct error *);

/* Safe for threads. */
void destination_pack(const struct destination *, struct piece *);

/* Writes a packed piece, and empties it. */
void destination_write(struct destination *, struct piece *);

/* Writes `own` if it has grown large, or in any case. */
void destination_spill(struct destination *);
void destination_flush(struct destination *);

/* Writes the last bytes; output_file_commit() then makes them appear. */
bool destination_end(struct destination *, struct error *);
void destination_close(struct destination *);
