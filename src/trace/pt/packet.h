/* Intel PT packets (Intel SDM, volume 3, "Intel Processor Trace"), one at a time and without state. */
#pragma once

#include "base/compiler.h"

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum packet_type {
	PACKET_INVALID,
	PACKET_PAD,
	PACKET_TNT,
	PACKET_TIP,
	PACKET_TIP_PGE,
	PACKET_TIP_PGD,
	PACKET_FUP,
	PACKET_MODE_EXEC,
	PACKET_MODE_TSX,
	PACKET_TSC,
	PACKET_TMA,
	PACKET_MTC,
	PACKET_CYC,
	PACKET_CBR,
	PACKET_PSB,
	PACKET_PSBEND,
	PACKET_OVF,
	PACKET_PIP,
	PACKET_VMCS,
	PACKET_STOP,
	PACKET_MNT,
	PACKET_PTW,
	PACKET_EXSTOP,
	PACKET_MWAIT,
	PACKET_PWRE,
	PACKET_PWRX,
	PACKET_BBP,
	PACKET_BEP,
	PACKET_CFE,
	PACKET_EVD,
	PACKET_TRIG,
	PACKET_END, /* of the bytes at hand */
	PACKET_TYPES,
};

#define TSC_PACKET_MASK (((uint64_t)1 << 56) - 1) /* of the bits that a TSC packet has */

enum {
	PSB_SIZE = 16,
	PACKET_SLACK = 32, /* a buffer of packets ends in this many zeros, so that reads need no bounds */
};

struct packet {
	uint64_t payload; /* of a TNT: the bits, oldest highest, under a stop bit */
	uint8_t type;
	uint8_t size;
	uint8_t form; /* with an address: how it is compressed, or 0 if left out. Else whether a FUP follows.
		       */
};

/* Any packet that packet_decode() does not do inline. It cannot tell a BIP from a TNT: see walk_pebs.c. */
struct packet packet_decode_rare(const uint8_t *at);

const char *packet_name(enum packet_type);

/* The first PSB in the range, or NULL. Unless the stream ends with the range, a PSB at its very end is not
 * returned, since the bytes after it may show that it starts later. */
const uint8_t *packet_find_psb(const uint8_t *at, const uint8_t *end, bool ends_stream);

static inline uint64_t load_little_endian(const uint8_t *at, unsigned size)
{
	uint64_t word;
	memcpy(&word, at, sizeof word);
	return le64toh(word) & UINT64_MAX >> (64 - 8 * size);
}

static inline bool is_timing(enum packet_type type)
{
	return type >= PACKET_TSC && type <= PACKET_CBR;
}

static inline int mode_interrupt_flag(struct packet mode_exec)
{
	return (int)(mode_exec.payload >> 2 & 1);
}

static inline bool is_short_tnt(uint8_t header)
{
	return !(header & 1) && header > 2;
}

/* Whether the byte starts a BIP packet, if it comes after a BBP. */
static inline bool is_block_item(uint8_t header)
{
	return (header & 7) == 4;
}

/* The size of each BIP packet after this BBP. */
static inline unsigned block_item_size(struct packet bbp)
{
	return bbp.payload & 0x80 ? 5 : 9;
}

static ALWAYS_INLINE struct packet packet_decode_address(const uint8_t *at, enum packet_type type)
{
	static const uint8_t sizes[] = {0, 2, 4, 6, 6, 0, 8, 0};
	uint8_t form = at[0] >> 5, size = sizes[form];
	if (unlikely(!size))
		return (struct packet){.type = form ? PACKET_INVALID : (uint8_t)type, .size = 1};
	return (struct packet){load_little_endian(at + 1, size), (uint8_t)type, (uint8_t)(1 + size), form};
}

static ALWAYS_INLINE struct packet packet_decode_cyc(const uint8_t *at)
{
	struct packet packet = {.payload = at[0] >> 3, .type = PACKET_CYC, .size = 1};
	for (bool more = at[0] & 4; more; more = at[packet.size++] & 1) {
		unsigned shift = 7U * packet.size - 2;
		if (shift >= 64)
			return (struct packet){.type = PACKET_INVALID, .size = 1};
		packet.payload |= (uint64_t)(at[packet.size] >> 1) << shift;
	}
	return packet;
}

enum { HEADER_TIP = 0x0d, HEADER_ADDRESS_MASK = 0x1f, HEADER_MTC = 0x59 };

static ALWAYS_INLINE struct packet packet_decode(const uint8_t *at)
{
	if (is_short_tnt(at[0]))
		return (struct packet){.payload = at[0] >> 1, .type = PACKET_TNT, .size = 1};
	if ((at[0] & HEADER_ADDRESS_MASK) == HEADER_TIP)
		return packet_decode_address(at, PACKET_TIP);
	if ((at[0] & 3) == 3)
		return packet_decode_cyc(at);
	if (at[0] == HEADER_MTC)
		return (struct packet){.payload = at[1], .type = PACKET_MTC, .size = 2};
	if (at[0] == 0)
		return (struct packet){.type = PACKET_PAD, .size = 1};
	return packet_decode_rare(at);
}

/* The address in a packet that has one. It is sent as a change to the address before. */
static ALWAYS_INLINE uint64_t packet_address(struct packet packet, uint64_t previous)
{
	enum { SIGN_EXTENDED = 3 };
	static const uint64_t kept[8] = {UINT64_MAX, UINT64_MAX << 16, UINT64_MAX << 32, 0, UINT64_MAX << 48};
	uint64_t sign = packet.form == SIGN_EXTENDED ? packet.payload >> 47 : 0;
	return (previous & kept[packet.form]) | packet.payload | -sign << 48;
}
