#include "input/perf/inflater.h"

#include <zstd.h>

enum { OUTPUT_STEP = 256 << 10 };

/* A limit against zip bombs. It is high, since --call-graph dwarf copies the same stack again and again. */
enum { LARGEST_RATIO = 8192, ALWAYS_ALLOWED = 256 << 20 };

static const char damaged[] =
	"they are damaged, or an earlier file of the set is missing; copy the files again";

bool starts_zstd_frame(struct cursor bytes)
{
	const uint8_t *magic = cursor_bytes(&bytes, 4);
	return magic && memcmp(magic, "\x28\xb5\x2f\xfd", 4) == 0;
}

static void give_up(struct perf_inflater *inflater, const char *problem)
{
	if (!inflater->has_complained)
		inflater->problem = problem;
	inflater->is_broken = inflater->is_drained = inflater->has_complained = true;
	inflater->output.count = inflater->taken = 0;
}

static bool is_overgrown(const struct perf_inflater *inflater)
{
	return inflater->bytes_out > ALWAYS_ALLOWED + LARGEST_RATIO * inflater->bytes_in;
}

void perf_inflater_feed(struct perf_inflater *inflater, struct cursor bytes)
{
	if (!inflater->stream) {
		inflater->stream = ZSTD_createDCtx();
		inflater->is_broken = true;
	}
	if (!inflater->stream)
		out_of_memory();
	if (starts_zstd_frame(bytes) && !is_overgrown(inflater)) {
		ZSTD_DCtx_reset(inflater->stream, ZSTD_reset_session_only);
		inflater->is_broken = false;
	}
	if (inflater->is_broken) {
		give_up(inflater,
			"they continue a stream whose earlier part is missing or damaged; with -z, a "
			"--switch-output file needs all the earlier files of its set, so name those too");
		return;
	}
	inflater->input = bytes;
	inflater->bytes_in += cursor_left(&bytes);
	inflater->is_drained = false;
}

static void inflate_more(struct perf_inflater *inflater)
{
	struct buffer *output = &inflater->output;
	output->count -= inflater->taken;
	if (output->count)
		memmove(output->at, output->at + inflater->taken, output->count);
	inflater->taken = 0;

	ZSTD_inBuffer from = {inflater->input.at, cursor_left(&inflater->input), 0};
	ZSTD_outBuffer to = {buffer_room(output, OUTPUT_STEP), OUTPUT_STEP, 0};
	size_t result = ZSTD_decompressStream(inflater->stream, &to, &from);
	cursor_bytes(&inflater->input, from.pos);
	output->count += to.pos;
	inflater->bytes_out += to.pos;
	inflater->is_drained = from.pos == from.size && to.pos < to.size;
	if (ZSTD_isError(result))
		give_up(inflater, damaged);
	else if (is_overgrown(inflater))
		give_up(inflater, "they grow more than 8192-fold, which no recording does");
}

struct cursor perf_inflater_next(struct perf_inflater *inflater, bool swapped)
{
	for (;;) {
		size_t left = inflater->output.count - inflater->taken;
		if (left >= RECORD_HEADER_SIZE) {
			const char *start = inflater->output.at + inflater->taken;
			struct cursor head = cursor_over(start, left, swapped);
			uint32_t type = cursor_u32(&head);
			cursor_u16(&head);
			size_t size = cursor_u16(&head);
			if (unlikely(size < RECORD_HEADER_SIZE || !type || type > UINT16_MAX)) {
				give_up(inflater, damaged);
			} else if (size <= left) {
				inflater->taken += size;
				return cursor_over(start, size, swapped);
			}
		}
		if (inflater->is_drained)
			return cursor_over(NULL, 0, swapped);
		inflate_more(inflater);
	}
}

void perf_inflater_next_file(struct perf_inflater *inflater)
{
	inflater->has_complained = false;
}

void perf_inflater_free(struct perf_inflater *inflater)
{
	ZSTD_freeDCtx(inflater->stream);
	buffer_free(&inflater->output);
}
