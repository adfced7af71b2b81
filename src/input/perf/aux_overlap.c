#include "input/perf/aux_overlap.h"

enum { BLOCK = 1 << 14, KEY_SIZE = 48 /* a sync point and the time that follows it */, MOST_TRIES = 64 };

/* A piece that cannot be read does not overlap; the decoder then meets the same error, and reports it. */
static bool read_part(const struct aux_piece *piece, uint64_t offset, void *to, size_t size)
{
	struct error ignored = {0};
	return file_read(piece->file, piece->file_offset + offset, to, size, &ignored);
}

/* The offset of `key` in the piece from `from` on, or the piece's size. */
static uint64_t find(const struct aux_piece *piece, uint64_t from, const void *key, size_t key_size)
{
	char bytes[BLOCK + KEY_SIZE];
	for (; from < piece->size; from += BLOCK) {
		size_t size = (size_t)MIN(sizeof bytes, piece->size - from);
		const char *found =
			read_part(piece, from, bytes, size) ? memmem(bytes, size, key, key_size) : NULL;
		if (found)
			return from + (uint64_t)(found - bytes);
	}
	return piece->size;
}

/* How many bytes are equal from the two offsets on. */
static uint64_t count_equal(const struct aux_piece *a, uint64_t a_from, const struct aux_piece *b,
			    uint64_t b_from)
{
	char a_bytes[BLOCK], b_bytes[BLOCK];
	uint64_t most = MIN(a->size - a_from, b->size - b_from), count = 0;
	while (count < most) {
		size_t size = (size_t)MIN(BLOCK, most - count), equal = 0;
		if (!read_part(a, a_from + count, a_bytes, size) ||
		    !read_part(b, b_from + count, b_bytes, size))
			break;
		while (equal < size && a_bytes[equal] == b_bytes[equal])
			equal++;
		count += equal;
		if (equal < size)
			break;
	}
	return count;
}

bool aux_find_overlap(const struct trace_settings *settings, const struct aux_piece *piece,
		      struct aux_piece *next, uint64_t *padding)
{
	char key[KEY_SIZE];
	uint64_t start = find(next, 0, settings->sync_bytes, settings->sync_size);
	size_t key_size = (size_t)MIN(KEY_SIZE, next->size - start);
	if (!key_size || !read_part(next, start, key, key_size))
		return false;

	/* The last snapshot may end within those first bytes, so the search is for the sync point alone
	 * there. */
	uint64_t from = find(piece, 0, key, key_size);
	if (from == piece->size)
		from = find(piece, piece->size - MIN(piece->size, KEY_SIZE + AUX_ALIGNMENT),
			    settings->sync_bytes, settings->sync_size);
	for (int tries = 0; from < piece->size && tries < MOST_TRIES;
	     tries++, from = find(piece, from + 1, key, key_size)) {
		uint64_t equal = count_equal(piece, from, next, start);
		if (piece->size - from - equal < AUX_ALIGNMENT && equal >= KEY_SIZE / 2) {
			*padding = piece->size - from - equal;
			next->repeated = start + equal;
			return true;
		}
	}
	return false;
}
