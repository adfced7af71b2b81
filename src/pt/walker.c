#include "pt/walker.h"

#include "pt/flow.h"
#include "pt/packet.h"
#include "pt/timekeeper.h"

/* A chunk reads on into the next one's PSB+, for the address and the time at which it ends. */
enum { OVERLAP = 1024 };

/* What the next FUP is for. */
enum fup_meaning { FUP_INTERRUPTS, FUP_RESUMES, FUP_PLACES_EVENT };

struct walker {
	const uint8_t *at;
	const uint8_t *end;	  /* of the bytes */
	const uint8_t *chunk_end; /* where the next chunk's PSB is */
	uint64_t last_address;
	enum fup_meaning next_fup;
	struct flow flow;
	struct timekeeper timekeeper;
};

static uint64_t take_address(struct walker *walker, struct packet packet)
{
	return walker->last_address = packet_address(packet, walker->last_address);
}

static void take_mode(struct walker *walker, uint64_t bits)
{
	struct code_view view = walker->flow.finder->view;
	view.mode = bits & 1 ? MODE_64_BIT : bits & 2 ? MODE_32_BIT : MODE_16_BIT;
	finder_set_view(walker->flow.finder, view);
}

/* Takes a packet that says nothing about control flow. False for any other. */
static ALWAYS_INLINE bool take_status(struct walker *walker, struct packet packet)
{
	switch (packet.type) {
	case PACKET_CYC:
	case PACKET_MTC:
	case PACKET_TSC:
	case PACKET_TMA:
	case PACKET_CBR: timekeeper_take(&walker->timekeeper, &walker->flow, packet); return true;
	case PACKET_MODE_EXEC: take_mode(walker, packet.payload); return true;
	case PACKET_PAD:
	case PACKET_PIP:
	case PACKET_VMCS:
	case PACKET_MNT: return true;
	default: return false;
	}
}

static ALWAYS_INLINE struct packet peek(const struct walker *walker)
{
	struct packet packet = packet_decode(walker->at);
	return likely(packet.size <= walker->end - walker->at) ? packet : (struct packet){.type = PACKET_END};
}

/* Takes status packets, and returns the first other one without stepping over it. */
static ALWAYS_INLINE struct packet peek_past_status(struct walker *walker)
{
	for (;;) {
		struct packet packet = peek(walker);
		if (!take_status(walker, packet))
			return packet;
		walker->at += packet.size;
	}
}

static void take_tip(struct walker *walker, struct packet packet)
{
	if (likely(packet.form))
		flow_take_target(&walker->flow, take_address(walker, packet));
	else
		flow_lose(&walker->flow, GAP_MISMATCH);
}

/* Joins the short TNTs that follow to the first, as far as a word holds them. */
static ALWAYS_INLINE branch_bits gather_branch_bits(struct walker *walker, uint64_t bits)
{
	const uint8_t *at = walker->at;
	for (; is_short_tnt(*at) && bits < (uint64_t)1 << 57; at++) {
		unsigned count = 30 - (unsigned)__builtin_clz(*at);
		bits = bits << count | ((*at >> 1) ^ 1U << count);
	}
	walker->at = at;
	return (bits << 1 | 1) << __builtin_clzll(bits);
}

static ALWAYS_INLINE void take_tnt(struct walker *walker, struct packet packet)
{
	branch_bits bits = gather_branch_bits(walker, packet.payload);
	while (unlikely((bits = flow_take_branches(&walker->flow, bits)) != NO_BRANCH_BITS)) {
		struct packet deferred = peek_past_status(walker);
		if (deferred.type != PACKET_TIP) {
			if (deferred.type != PACKET_OVF && deferred.type != PACKET_END)
				flow_lose(&walker->flow, GAP_MISMATCH);
			return;
		}
		walker->at += deferred.size;
		take_tip(walker, deferred);
	}
}

static void resume(struct walker *walker, enum transfer_kind kind, uint64_t address)
{
	timekeeper_find_thread(&walker->timekeeper, &walker->flow);
	walker->next_fup = FUP_INTERRUPTS;
	flow_start(&walker->flow, kind, address);
}

static void take_fup(struct walker *walker, struct packet packet)
{
	struct flow *flow = &walker->flow;
	enum fup_meaning meaning = walker->next_fup;
	walker->next_fup = FUP_INTERRUPTS;
	if (!packet.form)
		return;
	uint64_t address = take_address(walker, packet);
	if (meaning == FUP_RESUMES)
		resume(walker, TRANSFER_RESUME, address);
	else if (flow->state == FLOW_PAUSED)
		return;
	else if (meaning == FUP_INTERRUPTS)
		flow_interrupt(flow, address);
	else if (flow->state != FLOW_FOLLOWING || !flow_walk_to(flow, address))
		flow_start(flow, TRANSFER_RESUME, address);
}

static void take_enable(struct walker *walker, struct packet packet)
{
	if (walker->flow.state == FLOW_FOLLOWING || !packet.form)
		flow_lose(&walker->flow, GAP_MISMATCH);
	if (packet.form)
		resume(walker, TRANSFER_RESUME, take_address(walker, packet));
}

static void take_disable(struct walker *walker, struct packet packet)
{
	uint64_t address = take_address(walker, packet);
	walker->next_fup = FUP_INTERRUPTS;
	flow_pause(&walker->flow, packet.form ? &address : NULL);
}

static void take_overflow(struct walker *walker)
{
	if (walker->flow.state == FLOW_PAUSED)
		timekeeper_find_thread(&walker->timekeeper, &walker->flow);
	flow_lose(&walker->flow, GAP_OVERFLOW);
	walker->last_address = 0;
	walker->next_fup = FUP_RESUMES;
}

/* Looks through the PSB+ ahead for its address. False if tracing is off. */
static bool find_sync_address(const struct walker *walker, uint64_t *address)
{
	struct walker ahead = {.at = walker->at, .end = walker->end};
	bool is_found = false, is_inside = true;
	for (struct packet packet;; ahead.at += packet.size) {
		packet = peek(&ahead);
		switch (packet.type) {
		case PACKET_FUP:
			if (!is_inside)
				return is_found;
			is_found = packet.form;
			*address = packet_address(packet, 0);
			break;
		case PACKET_PSBEND: is_inside = false; break;
		case PACKET_TIP_PGE: return false; /* erratum BDM70: the FUP was sent too early */
		case PACKET_TNT:
		case PACKET_TIP:
		case PACKET_TIP_PGD:
		case PACKET_PSB:
		case PACKET_OVF:
		case PACKET_INVALID:
		case PACKET_END: return is_found;
		default: break;
		}
	}
}

static void take_psb_group(struct walker *walker)
{
	for (struct packet packet;; walker->at += packet.size) {
		packet = peek_past_status(walker);
		if (packet.type == PACKET_FUP)
			take_address(walker, packet);
		else if (packet.type != PACKET_MODE_TSX)
			return;
	}
}

/* False at the PSB that starts the next chunk. */
static bool take_psb(struct walker *walker)
{
	struct flow *flow = &walker->flow;
	uint64_t address = 0;
	bool is_last = walker->at > walker->chunk_end, is_tracing = find_sync_address(walker, &address);
	if (flow->state == FLOW_FOLLOWING && is_tracing)
		flow_walk_to(flow, address);
	else if (flow->state == FLOW_FOLLOWING)
		flow_lose(flow, GAP_LOST);
	if (is_last && flow->state != FLOW_PAUSED)
		flow_note(flow, TRANSFER_NONE, 0, 0);

	return_ring_clear(&flow->ring);
	flow->ring_damage = GAP_MISMATCH;
	flow->loaded_stack = false;
	walker->last_address = 0;
	walker->next_fup = FUP_INTERRUPTS;
	take_psb_group(walker);
	if (!is_last && is_tracing && flow->state != FLOW_FOLLOWING)
		resume(walker, TRANSFER_SYNC, address);
	return !is_last;
}

static void skip_to_psb(struct walker *walker)
{
	const uint8_t *psb = packet_find_psb(walker->at, walker->end, true);
	if (walker->flow.state == FLOW_PAUSED)
		timekeeper_find_thread(&walker->timekeeper, &walker->flow);
	flow_lose(&walker->flow, GAP_MISMATCH);
	walker->at = psb ? psb : walker->end;
}

/* False at the end of the chunk. */
static bool take_rare(struct walker *walker, struct packet packet)
{
	switch (packet.type) {
	case PACKET_PSB: return take_psb(walker);
	case PACKET_END: return false;
	case PACKET_FUP: take_fup(walker, packet); break;
	case PACKET_TIP_PGE: take_enable(walker, packet); break;
	case PACKET_TIP_PGD: take_disable(walker, packet); break;
	case PACKET_OVF: take_overflow(walker); break;
	case PACKET_INVALID: skip_to_psb(walker); break;
	case PACKET_MODE_TSX:
		if (!(packet.payload & 2) && walker->flow.state != FLOW_PAUSED)
			walker->next_fup = FUP_PLACES_EVENT;
		break;
	default:
		if (packet.form)
			walker->next_fup = FUP_PLACES_EVENT;
	}
	return walker->at <= walker->chunk_end;
}

static void take_packets(struct walker *walker)
{
	for (;;) {
		struct packet packet = peek_past_status(walker);
		walker->at += packet.size;
		if (packet.type == PACKET_TNT)
			take_tnt(walker, packet);
		else if (packet.type == PACKET_TIP)
			take_tip(walker, packet);
		else if (!take_rare(walker, packet))
			return;
	}
}

static void end_stream(struct walker *walker, enum stream_ending ending)
{
	struct flow *flow = &walker->flow;
	if (ending == STREAM_ENDS_IN_LOSS && flow->state == FLOW_PAUSED)
		timekeeper_find_thread(&walker->timekeeper, flow);
	if (ending == STREAM_ENDS_IN_LOSS)
		flow_lose(flow, GAP_LOST);
	else if (flow->state != FLOW_PAUSED)
		flow_note(flow, TRANSFER_NONE, 0, 0);
}

void walk_chunk(struct chunk *chunk, struct finder *finder, struct buffer *scratch)
{
	const struct chunk_place *place = &chunk->place;
	size_t size = (size_t)(MIN(place->end + OVERLAP, place->stream->size) - place->start);
	uint8_t *bytes = (uint8_t *)buffer_room(scratch, size + PACKET_SLACK);
	chunk->transfers.count = chunk->stretches.count = 0;
	if (!trace_stream_read(place->stream, place->start, bytes, size, &chunk->error))
		return;
	memset(bytes + size, 0, PACKET_SLACK);

	struct walker walker = {
		.at = bytes, .end = bytes + size, .chunk_end = bytes + (place->end - place->start)};
	finder_set_view(finder, (struct code_view){.mode = MODE_64_BIT});
	flow_init(&walker.flow, finder, chunk);
	timekeeper_init(&walker.timekeeper, place);
	take_packets(&walker);
	if (place->end == place->stream->size)
		end_stream(&walker, place->stream->ending);
	timekeeper_finish(&walker.timekeeper, &walker.flow);
}
