/* Takes gzip, zstd and UTF-16 off a file. The result goes to a temporary file, since readers seek. */
#pragma once

#include "base/cursor.h"
#include "base/file.h"

/* How much of its start is enough to tell what a file holds. */
enum { RECOGNITION_SIZE = 256 << 10 };

typedef bool file_recognizer(struct cursor start);

/* Replaces `file` with its unpacked contents. If `is_wanted` is given and refuses their start, only that
 * start is unpacked. Damage is a warning, and what comes before it is kept. */
bool file_unpack(struct file *, file_recognizer *is_wanted, struct warnings *, struct error *);

/* Replaces `file`, a pipe say, with a copy of all that can still be read from it. */
bool file_spool(struct file *, struct error *);

/* Reads the first RECOGNITION_SIZE bytes, or all there are, into `storage`. Empty on failure. */
struct cursor file_read_start(const struct file *, struct buffer *storage, struct error *);
