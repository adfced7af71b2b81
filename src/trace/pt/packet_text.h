/* Packets as text, to explain a mismatch. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* Appends the last few packets of a range that begins with a PSB, without those of timing. */
void add_last_packets(struct buffer *out, const uint8_t *at, const uint8_t *end);
