#include "trace/pt/packet.h"

static const uint8_t psb[PSB_SIZE] = {2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82};
static const struct packet invalid = {.type = PACKET_INVALID, .size = 1};

static struct packet with_payload(const uint8_t *at, enum packet_type type, unsigned header_size,
				  unsigned size)
{
	uint64_t payload = size ? load_little_endian(at + header_size, size) : 0;
	return (struct packet){
		.payload = payload, .type = (uint8_t)type, .size = (uint8_t)(header_size + size)};
}

static struct packet with_fup_bit(struct packet packet, uint8_t byte)
{
	packet.form = byte >> 7;
	return packet;
}

static struct packet decode_extended(const uint8_t *at)
{
	switch (at[1]) {
	case 0x82:
		return memcmp(at, psb, PSB_SIZE) == 0 ? with_payload(at, PACKET_PSB, PSB_SIZE, 0) : invalid;
	case 0x23: return with_payload(at, PACKET_PSBEND, 2, 0);
	case 0xa3: return load_little_endian(at + 2, 6) ? with_payload(at, PACKET_TNT, 2, 6) : invalid;
	case 0x03: return with_payload(at, PACKET_CBR, 2, 2);
	case 0x73: return with_payload(at, PACKET_TMA, 2, 5);
	case 0xf3: return with_payload(at, PACKET_OVF, 2, 0);
	case 0x43: return with_payload(at, PACKET_PIP, 2, 6);
	case 0xc8: return with_payload(at, PACKET_VMCS, 2, 5);
	case 0x83: return with_payload(at, PACKET_STOP, 2, 0);
	case 0xc3: return at[2] == 0x88 ? with_payload(at, PACKET_MNT, 3, 8) : invalid;
	case 0x12:
	case 0x92: return with_fup_bit(with_payload(at, PACKET_PTW, 2, 4), at[1]);
	case 0x32:
	case 0xb2: return with_fup_bit(with_payload(at, PACKET_PTW, 2, 8), at[1]);
	case 0x62:
	case 0xe2: return with_fup_bit(with_payload(at, PACKET_EXSTOP, 2, 0), at[1]);
	case 0xc2: return with_payload(at, PACKET_MWAIT, 2, 8);
	case 0x22: return with_payload(at, PACKET_PWRE, 2, 2);
	case 0xa2: return with_payload(at, PACKET_PWRX, 2, 5);
	case 0x63: return with_payload(at, PACKET_BBP, 2, 1);
	case 0x33:
	case 0xb3: return with_fup_bit(with_payload(at, PACKET_BEP, 2, 0), at[1]);
	case 0x13: return with_fup_bit(with_payload(at, PACKET_CFE, 2, 2), at[2]);
	case 0x53: return with_payload(at, PACKET_EVD, 3, 8);
	default: return invalid;
	}
}

struct packet packet_decode_rare(const uint8_t *at)
{
	switch (at[0] & HEADER_ADDRESS_MASK) {
	case 0x11: return packet_decode_address(at, PACKET_TIP_PGE);
	case 0x01: return packet_decode_address(at, PACKET_TIP_PGD);
	case 0x1d: return packet_decode_address(at, PACKET_FUP);
	default: break;
	}
	switch (at[0]) {
	case 0x02: return decode_extended(at);
	case 0x19: return with_payload(at, PACKET_TSC, 1, 7);
	case 0x99:
		return at[1] >> 6 ? invalid
				  : with_payload(at, at[1] >> 5 ? PACKET_MODE_TSX : PACKET_MODE_EXEC, 1, 1);
	case 0xd9: return with_fup_bit(with_payload(at, PACKET_TRIG, 1, at[1] & 0x40 ? 4 : 2), at[1]);
	default: return invalid;
	}
}

const char *packet_name(enum packet_type type)
{
	static const char *const names[PACKET_TYPES] = {
		"(invalid)", "PAD",  "TNT",  "TIP",  "TIP.PGE", "TIP.PGD", "FUP",    "MODE.Exec",
		"MODE.TSX",  "TSC",  "TMA",  "MTC",  "CYC",	"CBR",	   "PSB",    "PSBEND",
		"OVF",	     "PIP",  "VMCS", "STOP", "MNT",	"PTW",	   "EXSTOP", "MWAIT",
		"PWRE",	     "PWRX", "BBP",  "BEP",  "CFE",	"EVD",	   "TRIG",   "(end)",
	};
	return names[type];
}

const uint8_t *packet_find_psb(const uint8_t *at, const uint8_t *end, bool ends_stream)
{
	const uint8_t *found = memmem(at, (size_t)(end - at), psb, PSB_SIZE);
	if (!found)
		return NULL;
	/* A PSB is two bytes, repeated. The packet before it may end in the same two, but none after it
	 * begins with them, so the PSB is the last 16 bytes of the run. */
	while (end - found >= PSB_SIZE + 2 && memcmp(found + PSB_SIZE, psb, 2) == 0)
		found += 2;
	return ends_stream || end - found >= PSB_SIZE + 2 ? found : NULL;
}
