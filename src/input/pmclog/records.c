/* A log has no header: it is a row of records, each opening with a word of magic, type and length. */
#include "input/pmclog/fields.h"

#include <ctype.h>

enum { LONGEST_RECORD = 1 << 16, WINDOW_SIZE = 4 * LONGEST_RECORD, WORD = 4 };

void pmclog_records_init(struct pmclog_records *records, const struct file *file, struct pmclog_layout layout)
{
	*records = (struct pmclog_records){
		.file = file, .layout = layout, .window = reallocate(NULL, WINDOW_SIZE, 1)};
	records->unread = cursor_over(records->window, 0, layout.is_swapped);
}

void pmclog_records_deinit(struct pmclog_records *records)
{
	free(records->window);
}

/* Refills the window, so that it holds the longest possible record and the word after it. */
static bool slide_window(struct pmclog_records *records, struct error *error)
{
	size_t kept = cursor_left(&records->unread);
	size_t added = MIN(WINDOW_SIZE - kept, records->file->size - records->window_end);
	if (kept >= LONGEST_RECORD + WORD || !added)
		return true;
	memmove(records->window, records->unread.at, kept);
	if (!file_read(records->file, records->window_end, records->window + kept, added, error))
		return false;
	records->window_end += added;
	records->unread = cursor_over(records->window, kept + added, records->layout.is_swapped);
	return true;
}

/* The length that the record here claims, or 0 if there is none. */
static size_t claimed_length(const struct pmclog_layout *layout, struct cursor bytes)
{
	uint32_t word = cursor_u32(&bytes);
	size_t length = (uint16_t)word;
	return word >> 24 == PMCLOG_MAGIC && length % WORD == 0 && length >= pmclog_header_size(layout)
		       ? length
		       : 0;
}

/* The magic is only a byte, so after damage a record counts only if another follows it. */
static bool is_followed(const struct pmclog_layout *layout, struct cursor bytes, size_t length)
{
	return cursor_bytes(&bytes, length) && (!cursor_left(&bytes) || claimed_length(layout, bytes));
}

static void skip_damage(struct pmclog_records *records, size_t size)
{
	if (!records->damaged_bytes)
		records->first_damage = pmclog_records_offset(records);
	records->damaged_bytes += size;
	cursor_bytes(&records->unread, size);
}

static bool next_bytes(struct pmclog_records *records, struct cursor *bytes, struct error *error)
{
	const struct pmclog_layout *layout = &records->layout;
	uint64_t start = pmclog_records_offset(records), damaged_before = records->damaged_bytes;
	bool is_in_sync = true, seems_cut = false;
	while (slide_window(records, error) && cursor_left(&records->unread)) {
		size_t length = claimed_length(layout, records->unread), left = cursor_left(&records->unread);
		if (length && (is_in_sync ? length <= left : is_followed(layout, records->unread, length))) {
			*bytes = cursor_over(records->unread.at, length, layout->is_swapped);
			return true;
		}
		seems_cut |= is_in_sync && (length || left < WORD);
		is_in_sync = false;
		skip_damage(records, 1);
	}
	if (seems_cut) {
		records->cut = start;
		records->damaged_bytes = damaged_before;
	}
	return false;
}

bool pmclog_records_next(struct pmclog_records *records, struct pmclog_record *record, struct error *error)
{
	for (struct cursor bytes; next_bytes(records, &bytes, error);) {
		if (likely(pmclog_parse(&records->layout, bytes, record))) {
			cursor_bytes(&records->unread, cursor_left(&bytes));
			return true;
		}
		skip_damage(records, WORD); /* its length may be what is wrong */
	}
	return false;
}

/* Reads the first record, and returns its length or 0. */
static size_t read_opening(struct cursor bytes, struct pmclog_layout *layout)
{
	enum { OLD_LENGTH = 20, SHORTEST_WITH_TICKS = 104, LONGEST = 256 };
	struct cursor peek = bytes;
	bytes.swapped = cursor_u32(&peek) >> 24 == PMCLOG_MAGIC ? bytes.swapped : !bytes.swapped;
	uint32_t word = cursor_u32(&bytes), type = (uint8_t)(word >> 16), length = (uint16_t)word;
	if (word >> 24 != PMCLOG_MAGIC || (type != PMCLOG_OLD_INITIALIZE && type != PMCLOG_INITIALIZE) ||
	    length < OLD_LENGTH || length > LONGEST || length % WORD)
		return 0;
	bool has_ticks = type == PMCLOG_INITIALIZE && length >= SHORTEST_WITH_TICKS;
	cursor_bytes(&bytes, has_ticks ? 12 : 8);
	*layout = (struct pmclog_layout){.version = cursor_u32(&bytes) >> 24, .is_swapped = bytes.swapped};
	cursor_u32(&bytes); /* the kind of CPU */
	layout->clock_rate = has_ticks ? pmclog_u64(&bytes) : 0;
	return length;
}

bool pmclog_starts_log(struct cursor first_bytes)
{
	return read_opening(first_bytes, &(struct pmclog_layout){0});
}

/* Whether the record reads well with addresses of 32 bits: positive if so, negative if not, or 0. */
static int vote_on_width(struct pmclog_layout layout, struct cursor bytes)
{
	struct pmclog_record record;
	layout.is_narrow = false;
	bool can_be_wide = pmclog_parse(&layout, bytes, &record);
	layout.is_narrow = true;
	if (!pmclog_parse(&layout, bytes, &record))
		return 0;
	if (record.kind == PMCLOG_SAMPLE)
		return !can_be_wide;
	if (record.kind != PMCLOG_MAP && record.kind != PMCLOG_EXEC)
		return 0;
	const uint8_t *path = (const uint8_t *)record.text;
	bool ends_record = bytes.end - (path + strlen(record.text)) <= WORD;
	return ends_record && isprint(path[0]) && isprint(path[1]) ? 1 : -1;
}

/* No record gives the width of an address, but paths and chains show it. */
static bool find_width(const struct file *file, struct pmclog_layout *layout, int votes, struct error *error)
{
	enum { ENOUGH_VOTES = 8, ENOUGH_RECORDS = 10000 };
	struct pmclog_records records;
	struct cursor bytes;
	pmclog_records_init(&records, file, *layout);
	for (int i = 0;
	     i < ENOUGH_RECORDS && abs(votes) < ENOUGH_VOTES && next_bytes(&records, &bytes, error); i++) {
		votes += vote_on_width(*layout, bytes);
		cursor_bytes(&records.unread, cursor_left(&bytes));
	}
	pmclog_records_deinit(&records);
	layout->is_narrow = votes > 0;
	return !error_is_set(error);
}

bool pmclog_find_layout(const struct file *file, struct pmclog_layout *layout, struct error *error)
{
	enum { LENGTH_ON_I386 = 104 }; /* of the first record, since time_t has 32 bits there */
	uint8_t bytes[32];
	size_t size = MIN(sizeof bytes, file->size);
	if (!file_read(file, 0, bytes, size, error))
		return false;
	size_t length = read_opening(cursor_over(bytes, size, false), layout);
	if (!length || length > file->size)
		return fail(error, "%s: this pmcstat log is cut within its first record; record it again",
			    file->name);
	unsigned version = layout->version;
	if (version != 2 && version != 3 && version != 9 && version != 10)
		return fail(error,
			    "%s: a pmcstat log of hwpmc version %u, and only 2, 3, 9 and 10 can be read; "
			    "use pmcstat -R on the release that wrote it",
			    file->name, version);
	return find_width(file, layout, length == LENGTH_ON_I386, error);
}
