/* Unpacks xz in memory. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

bool is_xz(struct cursor);

/* False if the stream is damaged, or holds more than 256 MiB. */
bool xz_unpack(struct cursor packed, struct buffer *unpacked);
