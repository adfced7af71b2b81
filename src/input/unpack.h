/* Takes gzip, zstd or UTF-16 off an input. The result goes to a file without a name, for readers seek. */
#pragma once

#include "input/reader.h"

/* Makes `file` the unpacked one, and finds its reader. That is NULL, without an error, if it is no input.
 * For a file that is only part of an input, no reader is asked for. */
bool unpack(struct file *, const struct reader **, struct warnings *, struct error *);

/* Makes `file` a copy of all that its descriptor still gives. */
bool input_spool(struct file *, struct error *);
