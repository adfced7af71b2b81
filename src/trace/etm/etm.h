/* Arm's CoreSight traces of AArch64 code: ETMv4 and ETE. Their sync points are A-sync packets. */
#pragma once

#include "trace/packet_decoder.h"

extern const struct packet_decoder etm_decoder;
