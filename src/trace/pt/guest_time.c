#include "trace/pt/guest_time.h"

#include "trace/pt/packet.h"

struct psb_status psb_status_read(const uint8_t *at, const uint8_t *end)
{
	struct psb_status status = {0};
	for (struct packet packet; at < end; at += packet.size) {
		packet = packet_decode(at);
		if (packet.type == PACKET_PSBEND || packet.type == PACKET_INVALID ||
		    packet.type == PACKET_OVF)
			break;
		status.has_address |= packet.type == PACKET_FUP;
		if (packet.type == PACKET_PIP) {
			status.has_paging = true;
			status.is_in_guest = packet.payload & 1;
		} else if (packet.type == PACKET_TSC) {
			status.has_tsc = true;
			status.tsc = packet.payload;
		}
	}
	return status;
}

/* The offset so far is kept as long as it agrees with the crystal clock, since it also tells how often that
 * has wrapped round while the CPU slept. It is 0 at first, which suits a file that perf inject has corrected.
 * Without a crystal clock, the guest's first timestamp is taken to be the last known time. */
uint64_t guest_time_translate(struct clock *clock, uint64_t payload, const uint8_t *next, const uint8_t *end)
{
	enum { SLACK = 256 };
	const uint64_t longest_step = (uint64_t)1 << 32;
	uint64_t translated = (payload - clock->guest_offset) & TSC_PACKET_MASK, expected = clock->tsc,
		 wrap = 0;
	if (!clock->tsc)
		return translated;
	while (next < end && packet_decode(next).type == PACKET_PAD)
		next++;
	if (clock->has_crystal && packet_decode(next).type == PACKET_TMA)
		expected = clock_tsc_at_tma(clock, packet_decode(next).payload, &wrap);
	uint64_t ahead = (translated - expected + SLACK) & TSC_PACKET_MASK;
	if (ahead < longest_step && (!wrap || ahead % wrap <= 2 * SLACK))
		return translated;
	clock->guest_offset = payload - expected;
	return expected & TSC_PACKET_MASK;
}

/* Follows only the clock, through the packets of a stream. */
struct scan {
	struct clock clock;
	bool is_in_guest, is_done;
	unsigned item_size; /* within a block of a PEBS record; else 0 */

	/* The scan ends at the first timestamp from this position on, or if this is 0, at the host's
	 * first. */
	uint64_t goal;
};

static void scan_tsc(struct scan *scan, uint64_t payload, uint64_t position, const uint8_t *next,
		     const uint8_t *end)
{
	scan->is_done = scan->goal ? position >= scan->goal : !scan->is_in_guest;
	/* A scan that began in a guest runs on the guest's clock, so it is the host's timestamp that has to
	 * be translated. */
	if (scan->is_done && !scan->goal)
		scan->clock.guest_offset = 0;
	if (scan->is_in_guest || scan->is_done)
		payload = guest_time_translate(&scan->clock, payload, next, end);
	clock_tsc(&scan->clock, payload);
}

static size_t scan_packet(struct scan *scan, const uint8_t *at, const uint8_t *end, uint64_t position)
{
	if (scan->item_size && is_block_item(*at))
		return scan->item_size;
	struct packet packet = packet_decode(at);
	switch (packet.type) {
	case PACKET_MTC: clock_mtc(&scan->clock, packet.payload); break;
	case PACKET_CYC: clock_cyc(&scan->clock, packet.payload); break;
	case PACKET_CBR: clock_cbr(&scan->clock, packet.payload); break;
	case PACKET_TMA: clock_tma(&scan->clock, packet.payload); break;
	case PACKET_TSC: scan_tsc(scan, packet.payload, position, at + packet.size, end); break;
	case PACKET_PIP: scan->is_in_guest = packet.payload & 1; break;
	case PACKET_BBP: scan->item_size = block_item_size(packet); break;
	case PACKET_BEP:
	case PACKET_OVF: scan->item_size = 0; break;
	case PACKET_PSB: {
		struct psb_status status = psb_status_read(at, end);
		scan->is_in_guest = status.has_paging ? status.is_in_guest : scan->is_in_guest;
		scan->item_size = 0;
		break;
	}
	default: break;
	}
	return packet.size;
}

/* Goes on from `*position` until it is done, or has got to `limit`. */
static bool scan_stream(struct scan *scan, const struct trace_stream *stream, uint64_t *position,
			uint64_t limit, struct error *error)
{
	enum { STEP = 1 << 15, LOOKED_AHEAD = 256 };
	uint8_t bytes[STEP + LOOKED_AHEAD + PACKET_SLACK];
	while (*position < limit && !scan->is_done) {
		size_t size = (size_t)MIN(STEP + LOOKED_AHEAD, stream->size - *position), done = 0;
		if (!trace_stream_read(stream, *position, bytes, size, error))
			return false;
		memset(bytes + size, 0, PACKET_SLACK);
		while (done < MIN(STEP, limit - *position) && !scan->is_done)
			done += scan_packet(scan, bytes + done, bytes + size, *position + done);
		*position += done;
	}
	return true;
}

/* A stream that begins in a guest gets its offset from the host's first timestamp. If it has none, there is
 * only the time at which perf copied its first piece. */
static bool find_first_offset(struct chunk_place *place, struct scan *scan, uint64_t position,
			      struct error *error)
{
	const uint64_t longest_wait = (uint64_t)1 << 38;
	const struct trace_stream *stream = place->stream;
	const struct trace_piece *piece = trace_stream_piece(stream, position);
	if (!scan_stream(scan, stream, &position, piece->position + piece->size, error))
		return false;
	uint64_t wait = (stream->tsc_reference - scan->clock.tsc) & TSC_PACKET_MASK;
	if (!scan_stream(scan, stream, &position, stream->size, error))
		return false;
	if (scan->is_done)
		place->tsc_offset = -scan->clock.guest_offset;
	else
		place->tsc_offset = stream->tsc_reference && wait > longest_wait ? -wait : 0;
	return true;
}

bool guest_time_find_offset(struct chunk_place *place, uint64_t position, struct error *error)
{
	struct scan scan = {0};
	clock_init(&scan.clock, &place->recording->trace, place->stream->tsc_reference);
	if (place->is_first)
		return find_first_offset(place, &scan, position, error);
	scan.goal = position;
	scan.clock.guest_offset = place->tsc_offset;
	position = place->start;
	if (!scan_stream(&scan, place->stream, &position, place->stream->size, error))
		return false;
	place->tsc_offset = scan.clock.guest_offset;
	return true;
}
