#include "trace/pt/walk.h"

void walk_resume(struct walk *walk, enum transfer_kind kind, uint64_t address)
{
	timekeeper_resume(&walk->timekeeper, &walk->flow);
	flow_start(&walk->flow, kind, address);
	timekeeper_report_frequency(&walk->timekeeper, &walk->flow);
}

static void lose(struct walk *walk, enum gap_cause cause)
{
	if (walk->flow.state == FLOW_IN_GUEST)
		return;
	if (walk->flow.state == FLOW_PAUSED)
		timekeeper_find_thread(&walk->timekeeper, &walk->flow);
	flow_lose(&walk->flow, cause);
}

static bool steers_control(enum packet_type type)
{
	return (type >= PACKET_TNT && type <= PACKET_FUP) || type == PACKET_PSB || type == PACKET_OVF ||
	       type == PACKET_INVALID || type == PACKET_END || type == PACKET_BBP;
}

/* Errata BDM70 and APL12: a FUP can come although tracing is off, which the TIP.PGE after it shows. */
static bool is_about_to_be_enabled(const uint8_t *at, const uint8_t *end)
{
	struct packet packet;
	for (; !steers_control((packet = peek_at(at, end)).type); at += packet.size)
		continue;
	return packet.type == PACKET_TIP_PGE;
}

void walk_take_overflow(struct walk *walk)
{
	lose(walk, GAP_OVERFLOW);
	walk->follows_overflow = true;
	walk->pebs = (struct pebs_record){0};
	walk->last_address = 0;
	/* After erratum SKD010 there is no FUP, and the next address of any kind will do. */
	uint64_t address;
	if (walk_take_own_fup(walk, &address) && !is_about_to_be_enabled(walk->at, walk->end))
		walk_resume(walk, TRANSFER_RESUME, address);
}

/* What the packets between a PSB and its PSBEND say of control. */
struct sync {
	bool is_tracing, is_in_guest;
	uint64_t address;
};

static struct sync look_through_psb_group(const struct walk *walk, const uint8_t *at)
{
	struct sync sync = {.is_in_guest = walk->flow.is_in_guest};
	for (;;) {
		struct packet packet = peek_at(at, walk->end);
		at += packet.size;
		if (packet.type == PACKET_FUP) {
			sync.is_tracing = packet.form && !is_about_to_be_enabled(at, walk->end);
			sync.address = packet_address(packet, 0);
		} else if (packet.type == PACKET_PIP) {
			sync.is_in_guest = packet.payload & 1;
		} else if (packet.type == PACKET_PSBEND || steers_control(packet.type)) {
			return sync;
		}
	}
}

void walk_ahead_of_tick(struct walk *walk)
{
	enum { MOST_PACKETS = 256 };
	const struct trace_settings *settings = walk->timekeeper.settings;
	if (settings->has_cycles)
		return;
	const uint8_t *at = walk->at;
	struct packet packet = peek_at(at, walk->end);
	for (unsigned left = MOST_PACKETS; left && (is_timing(packet.type) || packet.type == PACKET_PAD);
	     left--)
		packet = peek_at(at += packet.size, walk->end);

	if (packet.type == PACKET_TNT || packet.type == PACKET_TIP ||
	    (packet.type == PACKET_TIP_PGD && !packet.form && !settings->range_count))
		flow_run_ahead(&walk->flow, NULL);
	else if (packet.type == PACKET_FUP && packet.form)
		flow_run_ahead(&walk->flow, &(uint64_t){packet_address(packet, walk->last_address)});
	else if (packet.type == PACKET_PSB)
		flow_run_ahead(&walk->flow,
			       &(uint64_t){look_through_psb_group(walk, at + packet.size).address});
}

static void take_psb_group(struct walk *walk)
{
	for (struct packet packet;; walk->at += packet.size) {
		packet = peek_past_timing(walk);
		if (packet.type == PACKET_FUP) {
			take_address(walk, packet);
		} else if (packet.type == PACKET_MODE_EXEC) {
			walk_take_mode(walk, packet.payload);
			walk->interrupt_flag = mode_interrupt_flag(packet);
		} else if (packet.type == PACKET_MODE_TSX) {
			walk->is_in_transaction = packet.payload & 1;
		} else if (packet.type != PACKET_PIP && packet.type != PACKET_VMCS) {
			return;
		}
	}
}

bool walk_take_psb(struct walk *walk)
{
	struct flow *flow = &walk->flow;
	struct sync sync = look_through_psb_group(walk, walk->at);
	bool is_last = walk->at > walk->chunk_end;
	bool is_first = !flow->chunk->segments.count;
	if (flow->is_in_guest && !sync.is_in_guest) /* its exit was lost */
		flow_leave_guest(flow, GUEST_IS_LOST);
	if (walk->has_guest_clock != sync.is_in_guest && !is_first)
		lose(walk, GAP_LOST);
	walk->has_guest_clock = sync.is_in_guest;
	if (flow->state == FLOW_FOLLOWING && sync.is_tracing)
		flow_walk_to(flow, sync.address);
	else if (flow->state == FLOW_FOLLOWING && peek_past_timing(walk).type != PACKET_OVF)
		flow_lose(flow, GAP_LOST);
	if (is_last && flow->state != FLOW_PAUSED)
		flow_add_transfer(flow, TRANSFER_NONE, 0, 0);

	return_stack_clear(&flow->returns);
	flow->returns_lost_by = GAP_MISMATCH;
	flow->loaded_stack = false;
	walk->last_address = 0;
	take_psb_group(walk);
	if (!is_last && sync.is_in_guest && !flow->is_in_guest) {
		timekeeper_find_thread(&walk->timekeeper, flow);
		flow_enter_guest(flow, is_first);
	}
	if (!is_last && sync.is_tracing && flow->state != FLOW_FOLLOWING)
		walk_resume(walk, TRANSFER_SYNC, sync.address);
	return !is_last;
}

void walk_skip_to_psb(struct walk *walk)
{
	const uint8_t *psb = packet_find_psb(walk->at, walk->end, true);
	lose(walk, GAP_MISMATCH);
	walk->at = psb ? psb : walk->end;
}

void walk_end_stream(struct walk *walk)
{
	if (walk->flow.is_in_guest)
		flow_leave_guest(&walk->flow, GUEST_IS_LOST);
	if (walk->flow.chunk->place.stream->ending == STREAM_ENDS_IN_LOSS)
		lose(walk, GAP_LOST);
	else if (walk->flow.state != FLOW_PAUSED)
		flow_add_transfer(&walk->flow, TRANSFER_NONE, 0, 0);
}
