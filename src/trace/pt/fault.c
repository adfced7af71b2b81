#include "trace/pt/fault.h"

#include "arch/disassembler.h"
#include "trace/chunk.h"
#include "trace/pt/packet.h"

#include <inttypes.h>

enum { PACKETS_SHOWN = 12, INSTRUCTIONS_SHOWN = 8 };

static void add_packet(struct buffer *out, struct packet packet, uint64_t address)
{
	buffer_printf(out, " %s", packet_name(packet.type));
	if (packet.type == PACKET_TNT) {
		buffer_add_byte(out, ' ');
		for (int bit = 62 - __builtin_clzll(packet.payload); bit >= 0; bit--)
			buffer_add_byte(out, packet.payload >> bit & 1 ? 'T' : 'N');
	} else if (packet.type >= PACKET_TIP && packet.type <= PACKET_FUP && packet.form) {
		buffer_printf(out, " 0x%" PRIx64, address);
	}
	buffer_add_byte(out, ';');
}

static void add_packets(struct buffer *out, const uint8_t *at, const uint8_t *end)
{
	struct packet packets[PACKETS_SHOWN];
	uint64_t addresses[PACKETS_SHOWN], address = 0;
	size_t count = 0;
	for (struct packet packet; at < end; at += packet.size) {
		packet = packet_decode(at);
		if (packet.type == PACKET_PSB || packet.type == PACKET_OVF)
			address = 0;
		else if (packet.type >= PACKET_TIP && packet.type <= PACKET_FUP)
			address = packet_address(packet, address);
		else if (packet.type == PACKET_PAD || is_timing(packet.type))
			continue;
		addresses[count % PACKETS_SHOWN] = address;
		packets[count++ % PACKETS_SHOWN] = packet;
	}
	buffer_add_text(out, ". The last packets:");
	for (size_t i = count - MIN(count, PACKETS_SHOWN); i < count; i++)
		add_packet(out, packets[i % PACKETS_SHOWN], addresses[i % PACKETS_SHOWN]);
}

static void add_instructions(struct buffer *out, const struct block *block, uint64_t address)
{
	struct disassembler disassembler = {0};
	buffer_add_text(out, " the last instructions:");
	struct cursor code = program_bytes(block->program, block->address);
	for (size_t left = block->instructions; left; left--) {
		size_t start = out->count;
		buffer_printf(out, " 0x%" PRIx64 " ", address);
		size_t size = disassemble(&disassembler, code, address, block->architecture, out);
		buffer_add_byte(out, ';');
		if (left > INSTRUCTIONS_SHOWN)
			out->count = start;
		cursor_bytes(&code, size);
		address += size;
	}
	disassembler_free(&disassembler);
}

void fault_describe(struct fault *fault, const struct chunk_place *place, struct block_cache *cache,
		    const uint8_t *bytes)
{
	struct buffer *out = &fault->description;
	const struct block *block = fault->block;
	uint64_t position = place->start + (uint64_t)(fault->packets_end - bytes) - 1;
	const struct trace_piece *piece = trace_stream_piece(place->stream, position);
	out->count = 0;
	buffer_printf(out, "%s: the trace at offset %" PRIu64, piece->file->name,
		      piece->file_offset + position - piece->position);
	if (block->program)
		buffer_printf(out, " does not fit the code at 0x%" PRIx64 ", in %s of %s", fault->address,
			      function_name(&block->program->programs->functions, block->function),
			      block->program->path);
	else
		buffer_add_text(out, " makes no sense");
	if (!cache->graph->options.explains_faults) {
		buffer_add_text(out, "; -v shows what led to it");
		return;
	}
	add_packets(out, bytes, fault->packets_end);
	if (block->program && block->instructions)
		add_instructions(out, block, fault->address);
	out->count--;
}
