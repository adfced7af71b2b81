#include "trace/pt/find_psb.h"

#include "trace/pt/guest_time.h"
#include "trace/pt/packet.h"

enum { SEARCH_STEP = 4096, PSB_GROUP_SIZE = 256 };

/* Where only the kernel is traced, a PSB in user space does not say whether that is a guest's, which a chunk
 * must know at its start. So a later one is preferred, within reason. */
static bool is_worth_passing(const struct chunk_place *place, struct psb_status status, uint64_t passed)
{
	enum { MOST_PASSED = 1 << 20 };
	const struct trace_settings *settings = &place->recording->trace;
	return !settings->traces_user && settings->has_branches && !status.has_paging &&
	       !status.has_address && !place->is_first && passed < MOST_PASSED;
}

static bool start_at(struct chunk_place *place, uint64_t position, struct psb_status status,
		     struct error *error)
{
	bool has_time = place->recording->trace.has_time && status.has_tsc;
	if (has_time && status.is_in_guest && !guest_time_find_offset(place, position, error))
		return false;
	struct clock clock;
	clock_init(&clock, &place->recording->trace, place->stream->tsc_reference);
	clock_tsc(&clock, (status.tsc - (status.is_in_guest ? place->tsc_offset : 0)) & TSC_PACKET_MASK);
	place->start = position;
	place->time = MAX(place->time, has_time && clock.tsc ? clock_nanoseconds(&clock) : 0);
	return true;
}

bool find_psb(struct chunk_place *place, uint64_t position, struct error *error)
{
	const struct trace_stream *stream = place->stream;
	uint8_t bytes[SEARCH_STEP + PSB_GROUP_SIZE + PACKET_SLACK];
	for (uint64_t first = position; position < stream->size;) {
		size_t size = (size_t)MIN(SEARCH_STEP + PSB_GROUP_SIZE, stream->size - position);
		if (!trace_stream_read(stream, position, bytes, size, error))
			return false;
		memset(bytes + size, 0, PACKET_SLACK);
		const uint8_t *psb = packet_find_psb(bytes, bytes + size, position + size == stream->size);
		if (!psb || psb >= bytes + SEARCH_STEP) {
			position += SEARCH_STEP;
			continue;
		}
		position += (uint64_t)(psb - bytes);
		struct psb_status status = psb_status_read(psb, bytes + size);
		if (!is_worth_passing(place, status, position - first))
			return start_at(place, position, status, error);
		position += PSB_SIZE;
	}
	place->start = stream->size;
	return true;
}
