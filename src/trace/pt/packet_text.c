#include "trace/pt/packet_text.h"

#include "trace/pt/packet.h"

#include <inttypes.h>

enum { PACKETS_SHOWN = 12 };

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

void add_last_packets(struct buffer *out, const uint8_t *at, const uint8_t *end)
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
	for (size_t i = count - MIN(count, PACKETS_SHOWN); i < count; i++)
		add_packet(out, packets[i % PACKETS_SHOWN], addresses[i % PACKETS_SHOWN]);
}
