/* The loop in which most of the time goes. It takes short TNTs and TIPs, and leaves all else to walker.c. */
#include "trace/fast_steps.h"
#include "trace/pt/walk.h"

/* A branch for each form tells the CPU where the next packet starts long before a table would. */
static ALWAYS_INLINE struct packet decode_usual_tip(const uint8_t *at)
{
	if (at[0] == (1 << 5 | HEADER_TIP))
		return (struct packet){load_little_endian(at + 1, 2), PACKET_TIP, 3, 1};
	if (at[0] == (2 << 5 | HEADER_TIP))
		return (struct packet){load_little_endian(at + 1, 4), PACKET_TIP, 5, 2};
	if (at[0] == (3 << 5 | HEADER_TIP))
		return (struct packet){load_little_endian(at + 1, 6), PACKET_TIP, 7, 3};
	return (struct packet){.type = PACKET_INVALID};
}

static ALWAYS_INLINE branch_bits take_usual_packets(struct walk *walk, struct run_cache *runs,
						    enum step_detail detail)
{
	struct position position = position_load(&walk->flow, detail);
	const uint8_t *at = walk->at;
	branch_bits left = NO_BRANCH_BITS;
	while (likely(position_has_room(&position))) {
		if (is_short_tnt(*at)) {
			uint64_t first = *at++ >> 1;
			branch_bits bits = gather_branch_bits(&at, first);
			left = runs ? step_by_runs(&position, runs, bits) : step_by_bits(&position, bits);
			if (unlikely(left != NO_BRANCH_BITS))
				break;
			continue;
		}
		struct packet packet = decode_usual_tip(at);
		uint64_t address = packet_address(packet, walk->last_address);
		if (packet.type != PACKET_TIP || packet.size > walk->end - at ||
		    !step_to_target(&position, address))
			break;
		walk->last_address = address;
		at += packet.size;
	}
	position_store(&position);
	walk->at = at;
	return left;
}

/* Either loop gives the same result, so the choice is only a matter of speed. */
branch_bits walk_fast(struct walk *walk)
{
	enum { LONG_RUN = 80 }; /* instructions between transfers */
	struct flow *flow = &walk->flow;
	if (flow->chunk->wants_ranges)
		return take_usual_packets(walk, NULL, STEPS_WITH_RANGES);
	if (flow->wants_detail && flow->cache->graph->options.shows_inlined)
		return take_usual_packets(walk, NULL, STEPS_WITH_INLINED);
	if (flow->wants_detail && flow->cache->graph->options.counts_code)
		return take_usual_packets(walk, NULL, STEPS_WITH_COUNTS);
	if (flow->wants_detail)
		return take_usual_packets(walk, NULL, STEPS_WITH_CODE);
	if (flow->instructions < LONG_RUN * flow_transfer_count(flow))
		return take_usual_packets(walk, NULL, STEPS_PLAIN);
	return take_usual_packets(walk, &flow->cache->runs, STEPS_PLAIN);
}
