/* Turns ETM packets into elements, with OpenCSD's packet processor. OpenCSD's full decoder is not used: it
 * reads each instruction anew whenever it runs, where the block graph has done that once. */
#pragma once

#include "recording/trace_stream.h"
#include "trace/etm/speculation.h"

struct etm_packets {
	struct processor *processor;
	const struct etm_unit *unit;
	struct speculation speculation; /* the elements come out in its `committed` */
	uint64_t base;			/* the position in the stream of the bytes at hand */
	uint32_t base_index;		/* and OpenCSD's count for it, which wraps */
	bool has_trace_info;
	bool awaits_address; /* for `incomplete`, which is an exception or a Q element */
	struct etm_element incomplete;
	bool is_damaged;
	uint64_t damaged_at;
};

/* False if OpenCSD refuses the unit's registers, or this build lacks it. It must not move afterwards. */
bool etm_packets_init(struct etm_packets *, const struct etm_unit *);
void etm_packets_deinit(struct etm_packets *);

/* Forgets the packets so far. The next bytes must begin with an A-sync. */
void etm_packets_reset(struct etm_packets *);

/* Takes the bytes that lie at `position`. False at a packet that makes no sense, which `damaged_at` then
 * gives. */
bool etm_packets_feed(struct etm_packets *, const uint8_t *bytes, size_t size, uint64_t position);
