#include "input/perf/spe_packets.h"

enum { PADDING = 0x00, END = 0x01, TIMESTAMP = 0x71, FIRST_EXTENDED = 0x20, FIRST_WITH_PAYLOAD = 0x40 };

/* The top byte holds the exception level, so the kernel's addresses must get theirs back. */
static uint64_t code_address(uint64_t payload)
{
	return (uint64_t)((int64_t)(payload << 8) >> 8);
}

/* `index` says which address or counter the packet has. Those that are not needed are skipped, and do not
 * count as unknown. */
static void take_packet(struct spe_record *record, uint8_t header, unsigned index, uint64_t payload)
{
	enum { INSTRUCTION = 0, TARGET = 1, TOTAL_LATENCY = 0, OTHER = 0, LOAD_OR_STORE = 1, BRANCH = 2 };
	if ((header & 0xf8) == 0xb0) {
		if (index == INSTRUCTION)
			record->address = code_address(payload);
		else if (index == TARGET)
			record->target = code_address(payload);
	} else if ((header & 0xf8) == 0x98) {
		if (index == TOTAL_LATENCY)
			record->latency = (uint32_t)payload;
	} else if ((header & 0xcf) == 0x42) {
		record->events |= payload;
	} else if ((header & 0xfc) == 0x48) {
		record->is_load_or_store = (header & 3) == LOAD_OR_STORE;
		record->is_vector =
			(header & 3) == OTHER && ((payload & 0x09) == 0x08 || (payload & 0xfc) == 0x04);
		record->is_branch = (header & 3) == BRANCH;
	} else if ((header & 0xfc) == 0x64) {
		record->tid = payload ? (uint32_t)payload : record->tid;
	} else if ((header & 0xcf) != 0x43) { /* the source of the data, in each CPU's own code */
		record->unknown_packets++;
	}
}

static uint64_t read_payload(struct cursor *bytes, uint8_t header)
{
	switch (header >> 4 & 3) {
	case 0: return cursor_u8(bytes);
	case 1: return cursor_u16(bytes);
	case 2: return cursor_u32(bytes);
	default: return cursor_u64(bytes);
	}
}

bool spe_parse(struct cursor *bytes, struct spe_record *record)
{
	for (struct cursor packet = cursor_over(bytes->at, cursor_left(bytes), IS_HOST_BIG_ENDIAN);;) {
		/* A header's form gives the length of its packet, even of one that is newer than this code.
		 */
		uint8_t first = cursor_u8(&packet), header = first;
		bool is_extended = first >= FIRST_EXTENDED && first < FIRST_WITH_PAYLOAD;
		if (is_extended)
			header = cursor_u8(&packet);
		uint64_t payload = header >= FIRST_WITH_PAYLOAD ? read_payload(&packet, header) : 0;
		if (packet.overrun)
			return false;
		bytes->at = packet.at;
		if (first == END || first == TIMESTAMP) {
			record->timestamp = payload;
			return true;
		}
		bool has_index = (header & 0xf8) == 0xb0 || (header & 0xf8) == 0x98;
		if (is_extended && has_index && first < FIRST_EXTENDED + 4)
			take_packet(record, header, (first & 3U) << 3 | (header & 7U), payload);
		else if (header != PADDING && is_extended)
			record->unknown_packets++;
		else if (header != PADDING)
			take_packet(record, header, header & 7U, payload);
	}
}
