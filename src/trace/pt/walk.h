/* The state of one chunk's decoding, shared by the files that take its packets: walker.c those of control
 * flow, walk_time.c those of timing, walk_sync.c those that restart it, walk_pebs.c those of PEBS, and
 * walk_events.c all others. */
#pragma once

#include "trace/pt/clock.h"
#include "trace/pt/errata.h"
#include "trace/pt/packet.h"
#include "trace/timekeeper.h"

/* What a PEBS record has said so far. What it has not is 0. */
struct pebs_record {
	uint64_t address, next_address; /* of the instruction that it is about, and of the one after */
	uint64_t counters;		/* a bit for each that overflowed */
	uint64_t tsc, data_address, latency;
};

struct walk {
	const uint8_t *at;
	const uint8_t *start;	  /* of the chunk */
	const uint8_t *end;	  /* of the bytes */
	const uint8_t *chunk_end; /* where the next chunk's PSB is */
	uint64_t last_address;
	bool is_in_transaction;
	bool has_guest_clock; /* TSC packets are a guest's; at a PSB this changes before the flow does */
	int interrupt_flag;   /* -1 until known */
	struct errata errata;
	struct clock clock;
	uint64_t mtc_period;   /* in nanoseconds */
	bool follows_overflow; /* one came since the last MTC, so missing ticks were lost in it */
	struct flow flow;
	struct timekeeper timekeeper;
	struct pebs_record pebs;
};

static inline uint64_t take_address(struct walk *walk, struct packet packet)
{
	return walk->last_address = packet_address(packet, walk->last_address);
}

/* Joins the short TNTs at `*next` to the payload of the one before, as far as a word holds them. */
static ALWAYS_INLINE branch_bits gather_branch_bits(const uint8_t **next, uint64_t bits)
{
	const uint8_t *at = *next;
	for (; is_short_tnt(*at) && bits < (uint64_t)1 << 57; at++) {
		unsigned count = 30 - (unsigned)__builtin_clz(*at);
		bits = bits << count | ((*at >> 1) ^ 1U << count);
	}
	*next = at;
	return (bits << 1 | 1) << __builtin_clzll(bits);
}

/* Takes packets for as long as they are of the commonest kinds, and returns the branch bits that it read but
 * could not take. */
branch_bits walk_fast(struct walk *);

static ALWAYS_INLINE struct packet peek_at(const uint8_t *at, const uint8_t *end)
{
	struct packet packet = packet_decode(at);
	return likely(packet.size <= end - at) ? packet : (struct packet){.type = PACKET_END};
}

/* Erratum SKD007: an OVF can cut a CYC short after its first byte, and would be misread as the rest of it. */
static ALWAYS_INLINE bool is_cyc_cut_short(const struct walk *walk)
{
	return unlikely(walk->at[1] == 0x02 && walk->at[2] == 0xf3) && walk->at[0] & 4 && walk->errata.skd007;
}

/* Direct branches send no packet, so the trace does not say whether they ran before or after a clock tick. As
 * in perf, this runs them before it, unless the packet after the tick shows that control stopped among them.
 */
void walk_ahead_of_tick(struct walk *);

/* Takes a TSC, TMA, MTC, CYC or CBR packet. */
void walk_take_timing(struct walk *, struct packet);

/* Takes padding and timing packets, and returns the first other one without stepping over it. */
static ALWAYS_INLINE struct packet peek_past_timing(struct walk *walk)
{
	for (;;) {
		struct packet packet = peek_at(walk->at, walk->end);
		if ((packet.type == PACKET_MTC || packet.type == PACKET_TSC) &&
		    walk->flow.block->kind >= FIRST_DIRECT_BLOCK)
			walk_ahead_of_tick(walk);
		if (packet.type == PACKET_CYC && is_cyc_cut_short(walk))
			packet.size = 1;
		else if (is_timing(packet.type))
			walk_take_timing(walk, packet);
		else if (packet.type != PACKET_PAD && packet.type != PACKET_MNT)
			return packet;
		walk->at += packet.size;
	}
}

/* Takes the FUP that comes next, if one does, and gives its address. */
bool walk_take_own_fup(struct walk *, uint64_t *address);

/* Goes to where an event's FUP says that it happened, and returns that; 0 if it has none. */
uint64_t walk_reach_own_fup(struct walk *, bool has_fup);

/* `address` is that of the instruction, or 0. */
void walk_mark(struct walk *, enum mark_kind, uint64_t value, uint64_t address);

/* These take a BBP with its items, and a BEP. */
void walk_take_pebs_block(struct walk *, struct packet);
void walk_end_pebs_record(struct walk *, struct packet);

void walk_take_mode(struct walk *, uint64_t payload);
void walk_take_event(struct walk *, struct packet);

/* False at the PSB that starts the next chunk. */
bool walk_take_psb(struct walk *);
void walk_take_overflow(struct walk *);
void walk_skip_to_psb(struct walk *);
void walk_end_stream(struct walk *);

/* Starts following at `address`, in whichever thread runs now. */
void walk_resume(struct walk *, enum transfer_kind, uint64_t address);
