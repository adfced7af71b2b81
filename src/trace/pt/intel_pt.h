/* Intel Processor Trace. Its sync points are PSB packets. */
#pragma once

#include "trace/packet_decoder.h"

extern const struct packet_decoder intel_pt_decoder;
