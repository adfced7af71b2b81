#include "input/perf/etm_frames.h"

/* Even bytes are ids if their lowest bit is set. Otherwise they are data, and that bit is in the frame's last
 * byte. For an id, that byte says whether the change comes only after the next data byte. */
static void take_frame(struct unframer *unframer, const uint8_t *frame)
{
	unsigned extra_bits = frame[FRAME_SIZE - 1], id = unframer->id;
	char *out = buffer_room(&unframer->data[id], FRAME_SIZE);
	for (size_t i = 0; i < FRAME_SIZE; i += 2, extra_bits >>= 1) {
		bool has_next = i + 2 < FRAME_SIZE;
		if (likely(!(frame[i] & 1))) {
			*out++ = (char)(frame[i] | (extra_bits & 1));
		} else {
			if (extra_bits & 1 && has_next) {
				*out++ = (char)frame[i + 1];
				has_next = false;
			}
			buffer_commit(&unframer->data[id], out);
			id = frame[i] >> 1;
			out = buffer_room(&unframer->data[id], FRAME_SIZE);
		}
		if (has_next)
			*out++ = (char)frame[i + 1];
	}
	buffer_commit(&unframer->data[id], out);
	unframer->id = id;
}

size_t unframer_take(struct unframer *unframer, const uint8_t *bytes, size_t size, bool *met_barrier)
{
	static const char barrier[] = "\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f";
	size_t taken = 0;
	for (*met_barrier = false; !*met_barrier && size - taken >= FRAME_SIZE; taken += FRAME_SIZE) {
		*met_barrier = memcmp(bytes + taken, barrier, FRAME_SIZE) == 0;
		if (!*met_barrier)
			take_frame(unframer, bytes + taken);
	}
	return taken;
}

void unframer_free(struct unframer *unframer)
{
	for (size_t id = 0; id < TRACE_IDS; id++)
		buffer_free(&unframer->data[id]);
}
