#include "trace/pt/find_psb.h"
#include "trace/pt/intel_pt.h"
#include "trace/pt/packet_text.h"
#include "trace/pt/walk.h"

/* A chunk reads on into the packets after the next one's PSB, which give the address and the time at which it
 * ends. */
enum { OVERLAP = 1024 };

static ALWAYS_INLINE void take_tip(struct walk *walk, struct packet packet)
{
	if (likely(packet.form))
		flow_take_target(&walk->flow, take_address(walk, packet));
	else
		flow_lose(&walk->flow, GAP_MISMATCH);
}

/* False if no TIP comes next. */
static bool take_deferred_tip(struct walk *walk)
{
	struct packet packet = peek_past_timing(walk);
	if (packet.type == PACKET_TIP) {
		walk->at += packet.size;
		take_tip(walk, packet);
	} else if (packet.type != PACKET_OVF && packet.type != PACKET_END) {
		flow_lose(&walk->flow, GAP_MISMATCH);
	}
	return packet.type == PACKET_TIP;
}

static ALWAYS_INLINE void take_branch_bits(struct walk *walk, branch_bits bits)
{
	do
		bits = flow_take_branches(&walk->flow, bits);
	while (unlikely(bits != NO_BRANCH_BITS) && take_deferred_tip(walk));
}

/* Whether the block is a lone VMLAUNCH or VMRESUME. */
static bool is_vm_entry(const struct block *block)
{
	if (block->kind != BLOCK_FAR_RETURN || block->instructions != 1)
		return false;
	struct cursor code = program_bytes(block->program, block->address);
	return cursor_left(&code) >= 2 && memcmp(code.at, "\x0f\x01", 2) == 0;
}

static void take_interrupt(struct walk *walk, struct packet packet)
{
	struct flow *flow = &walk->flow;
	if (!packet.form)
		return;
	uint64_t address = take_address(walk, packet);
	flow_reach(flow, address);
	/* Erratum SKD022: a VM entry that turns tracing off sends a FUP, as if it had been interrupted. */
	if (!walk->errata.skd022 || !is_vm_entry(flow->block) ||
	    peek_past_timing(walk).type != PACKET_TIP_PGD)
		flow_interrupt(flow, address);
}

static void take_enable(struct walk *walk, struct packet packet)
{
	if (walk->flow.state == FLOW_FOLLOWING || !packet.form)
		flow_lose(&walk->flow, GAP_MISMATCH);
	if (packet.form)
		walk_resume(walk, TRANSFER_RESUME, take_address(walk, packet));
}

static void take_disable(struct walk *walk, struct packet packet)
{
	uint64_t address = take_address(walk, packet);
	/* Erratum SKL014: a direct branch out of the traced ranges may not say where it went. */
	flow_pause(&walk->flow, packet.form ? &address : NULL, walk->errata.skl014);
}

/* False at the end of the chunk. */
static bool take_rare(struct walk *walk, struct packet packet)
{
	switch (packet.type) {
	case PACKET_PSB: return walk_take_psb(walk);
	case PACKET_END: return false;
	case PACKET_FUP: take_interrupt(walk, packet); break;
	case PACKET_TIP_PGE: take_enable(walk, packet); break;
	case PACKET_TIP_PGD: take_disable(walk, packet); break;
	case PACKET_OVF: walk_take_overflow(walk); break;
	case PACKET_INVALID: walk_skip_to_psb(walk); break;
	default: walk_take_event(walk, packet);
	}
	return walk->at <= walk->chunk_end;
}

/* False if it took nothing. */
static bool take_fast(struct walk *walk)
{
	const uint8_t *start = walk->at;
	branch_bits left = walk_fast(walk);
	if (left != NO_BRANCH_BITS)
		take_branch_bits(walk, left);
	return walk->at != start;
}

static void take_packets(struct walk *walk)
{
	/* With a CYC before nearly every packet, the fast loop would stop as soon as it began. */
	bool goes_fast = flow_may_go_fast(&walk->flow) && !walk->clock.settings->has_cycles;
	for (;;) {
		struct packet packet = peek_past_timing(walk);
		if (goes_fast && take_fast(walk))
			continue;
		walk->at += packet.size;
		if (packet.type == PACKET_TNT)
			take_branch_bits(walk, gather_branch_bits(&walk->at, packet.payload));
		else if (packet.type == PACKET_TIP)
			take_tip(walk, packet);
		else if (!take_rare(walk, packet))
			return;
	}
}

static uint64_t position_of(const void *context)
{
	const struct walk *walk = context;
	return walk->flow.chunk->place.start + (uint64_t)(walk->at - walk->start) - 1;
}

static void describe_mismatch(struct chunk *chunk, const struct decode_options *options, const uint8_t *bytes)
{
	AUTO_BUFFER struct buffer packets = {0};
	if (options->is_verbose)
		add_last_packets(&packets, bytes,
				 bytes + (chunk->mismatch.position - chunk->place.start) + 1);
	mismatch_describe(&chunk->mismatch, &chunk->place, options, buffer_text(&packets));
}

static void decode_chunk(struct chunk *chunk, struct block_cache *cache, struct buffer *scratch)
{
	const struct chunk_place *place = &chunk->place;
	const struct trace_settings *settings = &place->recording->trace;
	size_t size = (size_t)(MIN(place->end + OVERLAP, place->stream->size) - place->start);
	uint8_t *bytes = (uint8_t *)buffer_room(scratch, size + PACKET_SLACK);
	chunk->transfers.count = chunk->segments.count = 0;
	if (!trace_stream_read(place->stream, place->start, bytes, size, &chunk->error))
		return;
	memset(bytes + size, 0, PACKET_SLACK);

	struct walk walk = {.at = bytes,
			    .start = bytes,
			    .end = bytes + size,
			    .chunk_end = bytes + (place->end - place->start),
			    .interrupt_flag = -1,
			    .errata = errata_of(&settings->pt),
			    .mtc_period = clock_mtc_period(settings)};
	clock_init(&walk.clock, settings, place->stream->tsc_reference);
	walk.clock.guest_offset = place->tsc_offset;
	block_cache_set_view(cache, (struct code_view){.architecture = ARCH_X86_64});
	flow_init(&walk.flow, cache, chunk, (struct packet_source){position_of, &walk});
	timekeeper_init(&walk.timekeeper, &walk.flow);
	take_packets(&walk);
	if (place->end == place->stream->size)
		walk_end_stream(&walk);
	timekeeper_finish(&walk.timekeeper, &walk.flow);
	if (chunk->mismatch.block)
		describe_mismatch(chunk, &cache->graph->options, bytes);
}

const struct packet_decoder intel_pt_decoder = {
	.name = "an Intel PT",
#ifndef HAVE_LIBIPT
	.missing_library = "libipt",
#endif
	.packages = "libipt-dev (libipt-devel on Fedora)",
	.find_sync = find_psb,
	.decode = decode_chunk,
};
