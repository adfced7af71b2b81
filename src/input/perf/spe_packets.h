/* The records of Arm's Statistical Profiling Extension (Arm ARM, "Statistical Profiling Extension Sample
 * Record Specification"). Each describes one sampled instruction, in packets that end with a timestamp or an
 * End. */
#pragma once

#include "base/cursor.h"

/* The bits of `events`. */
enum spe_event_bit {
	SPE_L1D_ACCESS = 1 << 2,
	SPE_L1D_REFILL = 1 << 3,
	SPE_TLB_ACCESS = 1 << 4,
	SPE_TLB_WALK = 1 << 5,
	SPE_NOT_TAKEN = 1 << 6,
	SPE_MISPREDICTED = 1 << 7,
	SPE_LLC_ACCESS = 1 << 8,
	SPE_LLC_MISS = 1 << 9,
	SPE_REMOTE_ACCESS = 1 << 10,
};

/* What a record lacks is zero. */
struct spe_record {
	uint64_t address, target; /* of the instruction, and of a branch */
	uint64_t timestamp, events;
	uint32_t tid;
	uint32_t latency; /* in cycles, from its dispatch to its completion */
	bool is_load_or_store, is_branch;
	bool is_vector; /* arithmetic of Advanced SIMD, SVE or SME */
	unsigned unknown_packets;
};

/* Adds the packets of `bytes` to `record`. True when that completes it. False when the bytes run out, or end
 * in a part of a packet, which is left in them. */
bool spe_parse(struct cursor *bytes, struct spe_record *record);
