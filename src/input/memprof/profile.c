#include "input/memprof/profile.h"

static struct cursor little_endian(const void *bytes, size_t size)
{
	return cursor_over(bytes, size, IS_HOST_BIG_ENDIAN);
}

bool memprof_header_parse(struct memprof_header *header, const void *bytes, size_t size)
{
	struct cursor fields = little_endian(bytes, size);
	const uint8_t *magic = cursor_bytes(&fields, MEMPROF_MAGIC_SIZE);
	if (!magic || memcmp(magic, MEMPROF_MAGIC, MEMPROF_MAGIC_SIZE) != 0)
		return false;
	header->version = cursor_u64(&fields);
	header->size = cursor_u64(&fields);
	header->segments_offset = cursor_u64(&fields);
	header->blocks_offset = cursor_u64(&fields);
	header->stacks_offset = cursor_u64(&fields);
	return !fields.overrun && MEMPROF_HEADER_SIZE <= header->segments_offset &&
	       header->segments_offset <= header->blocks_offset &&
	       header->blocks_offset <= header->stacks_offset && header->stacks_offset <= header->size;
}

static int by_start(const void *left, const void *right)
{
	const struct memprof_segment *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

static bool read_segments(struct memprof_profile *profile, struct cursor bytes)
{
	enum { ID_ROOM = 32 };
	for (uint64_t left = cursor_u64(&bytes); left; left--) {
		struct memprof_segment segment = {.is_main = !profile->segments.count};
		segment.start = cursor_u64(&bytes);
		segment.end = cursor_u64(&bytes);
		segment.base = cursor_u64(&bytes);
		uint64_t id_size = cursor_u64(&bytes);
		const uint8_t *id = cursor_bytes(&bytes, ID_ROOM);
		if (!id)
			break;
		segment.build_id = build_id_from(id, MIN(id_size, ID_ROOM));
		vector_push(&profile->segments, segment);
	}
	vector_sort(&profile->segments, by_start);
	return !bytes.overrun;
}

static bool read_stacks(struct memprof_profile *profile, struct cursor bytes)
{
	for (uint64_t left = cursor_u64(&bytes); left; left--) {
		uint64_t id = cursor_u64(&bytes), depth = cursor_u64(&bytes);
		struct cursor stack = cursor_take(&bytes, depth, sizeof(uint64_t));
		if (bytes.overrun || depth > MEMPROF_DEEPEST_STACK)
			return false;
		vector_push(&profile->stacks, stack);
		map_put(&profile->stacks_by_id, id, 0)->value = profile->stacks.count;
	}
	return !bytes.overrun;
}

static struct cursor part_of(const uint8_t *bytes, size_t size, uint64_t start, uint64_t end)
{
	return little_endian(bytes + MIN(start, size), MIN(end, size) - MIN(start, size));
}

void memprof_profile_init(struct memprof_profile *profile, const struct memprof_header *header,
			  const void *bytes, size_t size)
{
	*profile = (struct memprof_profile){.version = header->version};
	bool has_segments =
		read_segments(profile, part_of(bytes, size, header->segments_offset, header->blocks_offset));
	bool has_stacks = read_stacks(profile, part_of(bytes, size, header->stacks_offset, header->size));
	profile->blocks = part_of(bytes, size, header->blocks_offset, header->stacks_offset);
	profile->blocks_left = cursor_u64(&profile->blocks);
	profile->is_incomplete = !has_segments || !has_stacks || profile->blocks.overrun;
}

void memprof_profile_deinit(struct memprof_profile *profile)
{
	vector_free(&profile->segments);
	vector_free(&profile->stacks);
	map_free(&profile->stacks_by_id);
}

/* From version 5 a count is a 12-bit mantissa under a 4-bit shift. */
static void read_histogram(struct memprof_profile *profile, struct allocation_context *context)
{
	uint32_t count = cursor_u32(&profile->blocks);
	cursor_u64(&profile->blocks); /* where it lay in memory */
	bool is_packed = profile->version >= 5;
	struct cursor entries = cursor_take(&profile->blocks, count, is_packed ? 2 : 8);
	while (cursor_left(&entries)) {
		uint64_t entry = is_packed ? cursor_u16(&entries) : cursor_u64(&entries);
		vector_push(&context->histogram, is_packed ? (entry & 0xfff) << (entry >> 12) : entry);
	}
}

static bool is_wide(enum allocation_field field)
{
	return (field >= TOTAL_ACCESS_COUNT && field <= TOTAL_SIZE) || field == TOTAL_LIFETIME ||
	       field == DATA_TYPE_ID || field == TOTAL_ACCESS_DENSITY ||
	       field == TOTAL_LIFETIME_ACCESS_DENSITY;
}

bool memprof_profile_next(struct memprof_profile *profile, struct allocation_context *context,
			  struct cursor *stack)
{
	struct cursor *blocks = &profile->blocks;
	if (!profile->blocks_left) {
		profile->is_incomplete |= cursor_left(blocks) >= sizeof(uint64_t); /* more than padding */
		return false;
	}
	profile->blocks_left--;
	uint64_t stack_number = map_get(&profile->stacks_by_id, cursor_u64(blocks), 0);
	*stack = stack_number ? profile->stacks.at[stack_number - 1] : little_endian(NULL, 0);
	for (enum allocation_field field = 0; field < ALLOCATION_FIELDS; field++)
		context->fields[field] = is_wide(field) ? cursor_u64(blocks) : cursor_u32(blocks);
	context->histogram.count = 0;
	if (profile->version >= 4)
		read_histogram(profile, context);
	profile->is_incomplete |= blocks->overrun || !stack_number;
	return !blocks->overrun;
}

struct memprof_segment *memprof_segment_at(const struct memprof_profile *profile, uint64_t address)
{
	struct memprof_segment *segments = profile->segments.at;
	size_t before = count_while(i, profile->segments.count, segments[i].start <= address);
	return before && address < segments[before - 1].end ? &segments[before - 1] : NULL;
}
