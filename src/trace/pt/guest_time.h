/* In a guest, a TSC packet has the guest's own counter, which is the host's plus an offset. The crystal clock
 * in TMA and MTC packets is the same for both, so following it across a VM entry gives that offset. */
#pragma once

#include "trace/chunk.h"
#include "trace/pt/clock.h"

/* What the packets between a PSB and its PSBEND say. */
struct psb_status {
	bool has_paging, has_address, has_tsc;
	bool is_in_guest; /* which only the paging packet tells */
	uint64_t tsc;
};

struct psb_status psb_status_read(const uint8_t *at, const uint8_t *end);

/* What the payload of a guest's TSC packet would have been in the host. `next` is the packet after it. */
uint64_t guest_time_translate(struct clock *, uint64_t payload, const uint8_t *next, const uint8_t *end);

/* Sets the place's `tsc_offset` for a chunk that is to start in a guest, at `position`. The place is still
 * that of the chunk before, if there is one. */
bool guest_time_find_offset(struct chunk_place *, uint64_t position, struct error *);
