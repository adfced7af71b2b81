#include "trace/pt/walk.h"

bool walk_take_own_fup(struct walk *walk, uint64_t *address)
{
	struct packet packet = peek_past_timing(walk);
	if (packet.type != PACKET_FUP)
		return false;
	walk->at += packet.size;
	*address = take_address(walk, packet);
	return packet.form;
}

void walk_take_mode(struct walk *walk, uint64_t payload)
{
	struct code_view view = walk->flow.cache->view;
	view.architecture = payload & 1 ? ARCH_X86_64 : payload & 2 ? ARCH_I386 : ARCH_I8086;
	block_cache_set_view(walk->flow.cache, view);
}

void walk_mark(struct walk *walk, enum mark_kind kind, uint64_t value, uint64_t address)
{
	struct flow *flow = &walk->flow;
	bool has_no_place = flow->state == FLOW_PAUSED || !flow->chunk->segments.count;
	if (has_no_place)
		timekeeper_find_thread(&walk->timekeeper, flow);
	struct transfer *transfer = flow_add_transfer(flow, TRANSFER_MARK, kind, value);
	if (has_no_place && address)
		transfer->function = block_cache_find(flow->cache, address)->function;
}

uint64_t walk_reach_own_fup(struct walk *walk, bool has_fup)
{
	uint64_t address;
	if (!has_fup || !walk_take_own_fup(walk, &address))
		return 0;
	flow_reach(&walk->flow, address);
	return address;
}

static void take_mode_exec(struct walk *walk, struct packet packet)
{
	int flag = mode_interrupt_flag(packet);
	bool has_changed = walk->interrupt_flag >= 0 && flag != walk->interrupt_flag;
	uint64_t address = walk_reach_own_fup(walk, true);
	walk_take_mode(walk, packet.payload);
	walk->interrupt_flag = flag;
	if (has_changed && walk->timekeeper.settings->pt.has_events)
		walk_mark(walk, MARK_INTERRUPT_FLAG, (uint64_t)flag, address);
}

static void take_mode_tsx(struct walk *walk, struct packet packet)
{
	enum { IS_INSIDE = 1, IS_ABORT = 2 };
	bool was_inside = walk->is_in_transaction;
	uint64_t address;
	walk->is_in_transaction = packet.payload & IS_INSIDE;
	if (packet.payload & IS_ABORT && walk->flow.state != FLOW_PAUSED &&
	    walk_take_own_fup(walk, &address)) {
		/* Erratum BDM64: the branch just before an abort can report a wrong target. */
		flow_abort(&walk->flow, address, walk->errata.bdm64);
		return;
	}
	address = walk_reach_own_fup(walk, true);
	if (packet.payload & IS_ABORT)
		walk_mark(walk, MARK_TRANSACTION_ABORT, 0, address);
	else if (walk->is_in_transaction != was_inside)
		walk_mark(walk, was_inside ? MARK_TRANSACTION_COMMIT : MARK_TRANSACTION_BEGIN, 0, address);
}

static void take_ptwrite(struct walk *walk, struct packet packet)
{
	uint64_t address = walk_reach_own_fup(walk, packet.form);
	flow_pass_ptwrite(&walk->flow);
	walk_mark(walk, MARK_PTWRITE, packet.payload, address);
}

static void take_paging(struct walk *walk, struct packet packet)
{
	bool is_in_guest = packet.payload & 1;
	if (is_in_guest == walk->flow.is_in_guest)
		return;
	walk->has_guest_clock = is_in_guest;
	walk_mark(walk, is_in_guest ? MARK_GUEST_ENTRY : MARK_GUEST_EXIT, 0, 0);
	if (is_in_guest)
		flow_enter_guest(&walk->flow, false);
	else
		flow_leave_guest(&walk->flow, GUEST_EXITS);
}

void walk_take_event(struct walk *walk, struct packet packet)
{
	enum { EVENT_TYPE_MASK = 0x1f };
	switch (packet.type) {
	case PACKET_MODE_EXEC: take_mode_exec(walk, packet); break;
	case PACKET_MODE_TSX: take_mode_tsx(walk, packet); break;
	case PACKET_PTW: take_ptwrite(walk, packet); break;
	case PACKET_PIP: take_paging(walk, packet); break;
	case PACKET_MWAIT: walk_mark(walk, MARK_MWAIT, packet.payload, 0); break;
	case PACKET_PWRE: walk_mark(walk, MARK_SLEEP, packet.payload, 0); break;
	case PACKET_PWRX: walk_mark(walk, MARK_WAKE, packet.payload, 0); break;
	case PACKET_EXSTOP: walk_mark(walk, MARK_STOP, 0, walk_reach_own_fup(walk, packet.form)); break;
	case PACKET_EVD: walk_mark(walk, MARK_EVENT_DATA, packet.payload, 0); break;
	case PACKET_CFE:
		walk_mark(walk, MARK_EVENT, packet.payload & (0xff00 | EVENT_TYPE_MASK),
			  walk_reach_own_fup(walk, packet.form));
		break;
	case PACKET_BBP: walk_take_pebs_block(walk, packet); break;
	case PACKET_BEP: walk_end_pebs_record(walk, packet); break;
	case PACKET_TRIG: walk_reach_own_fup(walk, packet.form); break;
	default: break;
	}
}
