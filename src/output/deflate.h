/* Compresses one part of a deflate stream: with ISA-L where it is there, several times faster than zlib. */
#pragma once

#include "base/buffer.h"

/* Appends blocks that end on a byte and do not end the stream. Returns the CRC-32 of `plain`. */
uint32_t deflate_part(const struct buffer *plain, struct buffer *packed);
