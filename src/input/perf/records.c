#include "input/perf/records.h"

#include "base/text.h"

#include <inttypes.h>

/* A large read is wasted when a payload is skipped, so reads start small after each, and then grow. */
enum { SMALLEST_READ = 4 << 10, LARGEST_READ = 256 << 10 };

/* After damage, reading resumes where this many records in a row are plausible. */
enum { RECORDS_TO_RESUME = 4 };

static void start_part(struct perf_records *records, const struct perf_part *part)
{
	records->part = part;
	records->next = records->search_start = part->start;
	records->window.count = 0;
	records->damage_count = records->damaged_bytes = 0;
}

void perf_records_init(struct perf_records *records, const struct perf_part *parts, size_t count,
		       struct warnings *warnings)
{
	*records = (struct perf_records){
		.last_part = parts + count - 1, .warnings = warnings, .read_size = SMALLEST_READ};
	start_part(records, parts);
}

void perf_records_deinit(struct perf_records *records)
{
	buffer_free(&records->window);
	perf_inflater_free(&records->inflater);
}

static void move_window(struct perf_records *records, uint64_t offset, size_t size, struct error *error)
{
	struct buffer *window = &records->window;
	bool has_skipped = offset - records->window_offset > window->count;
	records->read_size = has_skipped ? SMALLEST_READ : MIN(2 * records->read_size, LARGEST_READ);
	size_t wanted = (size_t)MIN(MAX(size, records->read_size), records->part->end - offset);
	records->window_offset = offset;
	window->count = 0;
	if (file_read(records->part->file, offset, buffer_room(window, wanted), wanted, error))
		window->count = wanted;
}

/* The `size` bytes at `offset`; an overrun cursor if the part ends first, or on failure. */
static inline struct cursor peek(struct perf_records *records, uint64_t offset, size_t size,
				 struct error *error)
{
	uint64_t skipped = offset - records->window_offset;
	if (unlikely(skipped > records->window.count || size > records->window.count - skipped)) {
		skipped = 0;
		if (size <= records->part->end - offset)
			move_window(records, offset, size, error);
		if (size > records->part->end - offset || size > records->window.count)
			return (struct cursor){(const void *)"", (const void *)"", .overrun = true};
	}
	return cursor_over(records->window.at + skipped, size, records->part->header->swapped);
}

/* The types of the kernel and of perf, with room for those that later releases will add. */
static bool is_likely_type(uint32_t type)
{
	return (type >= PERF_RECORD_MMAP && type < 32) || (type >= RECORD_HEADER_ATTR && type < 96);
}

/* Returns where the record and its payload end. */
static uint64_t find_payload(struct perf_record *record, uint64_t part_end)
{
	struct cursor body = record->body;
	uint64_t size = record->type == RECORD_AUXTRACE ? cursor_u64(&body) : cursor_u32(&body);
	uint64_t end = record->payload_offset;
	/* Android's simpleperf counts the tracing data as part of the record. */
	if (record->type == RECORD_HEADER_TRACING_DATA && size > sizeof(uint32_t) &&
	    size <= cursor_left(&body))
		record->payload_offset -= cursor_left(&body);
	record->payload_size = MIN(size, part_end - record->payload_offset);
	record->is_cut = record->payload_size < size;
	return MAX(end, record->payload_offset + record->payload_size);
}

/* Returns where the record at `offset` ends, or 0 if it cannot be one. */
static inline uint64_t read_at(struct perf_records *records, uint64_t offset, struct perf_record *record,
			       struct error *error)
{
	struct cursor head = peek(records, offset, RECORD_HEADER_SIZE, error);
	record->offset = offset;
	record->type = cursor_u32(&head);
	record->misc = cursor_u16(&head);
	uint16_t size = cursor_u16(&head);
	if (!record->type || record->type > UINT16_MAX || size < RECORD_HEADER_SIZE)
		return 0;
	struct cursor body = peek(records, offset, size, error);
	if (!cursor_bytes(&body, RECORD_HEADER_SIZE))
		return 0;

	/* Assigning the whole struct would pass it through memory, and stall the CPU's store forwarding. */
	record->body.at = body.at;
	record->body.end = body.end;
	record->body.swapped = body.swapped;
	record->body.overrun = false;
	record->payload_offset = offset + size;
	record->payload_size = 0;
	record->is_cut = false;
	return unlikely(record->type == RECORD_AUXTRACE || record->type == RECORD_HEADER_TRACING_DATA)
		       ? find_payload(record, records->part->end)
		       : offset + size;
}

static bool has_records_at(struct perf_records *records, uint64_t offset, bool is_strict, struct error *error)
{
	struct perf_record record;
	for (unsigned i = 0; i < RECORDS_TO_RESUME && offset != records->part->end; i++) {
		offset = read_at(records, offset, &record, error);
		if (!offset || (is_strict && !is_likely_type(record.type)))
			return false;
	}
	return true;
}

/* `perf record -o - 2>&1` mixes perf's own messages in. */
static bool is_status_text(struct perf_records *records, uint64_t start, uint64_t end, struct error *error)
{
	static const char mark[] = "[ perf record: ";
	struct cursor text = peek(records, start, (size_t)MIN(end - start, SMALLEST_READ), error);
	return records->part->header->is_pipe && memmem(text.at, cursor_left(&text), mark, strlen(mark));
}

/* Finds the next good record. The previous record's size may be what is wrong, so the search starts inside
 * that record. */
static COLD void skip_damage(struct perf_records *records, struct error *error)
{
	uint64_t damage = records->next, found = records->search_start;
	while (found < records->part->end && !error_is_set(error) &&
	       (found == damage || !has_records_at(records, found, true, error)))
		found++;
	records->next = records->search_start = found;
	if (found > damage && is_status_text(records, damage, found, error))
		return;
	if (!records->damage_count++)
		records->first_damage = MIN(damage, found);
	records->damaged_bytes += found - MIN(damage, found);
}

bool perf_records_next_raw(struct perf_records *records, struct perf_record *record, struct error *error)
{
	while (records->next != records->part->end && !error_is_set(error)) {
		uint64_t end = read_at(records, records->next, record, error);
		if (unlikely(end && !is_likely_type(record->type)))
			end = has_records_at(records, end, false, error)
				      ? read_at(records, records->next, record, error)
				      : 0;
		if (likely(end)) {
			record->header = records->part->header;
			record->file = records->part->file;
			record->was_compressed = false;
			records->search_start =
				record->payload_size ? end : records->next + RECORD_HEADER_SIZE;
			records->next = end;
			if (unlikely(record->is_cut) && !records->damage_count++)
				records->first_damage = end;
			return true;
		}
		skip_damage(records, error);
	}
	return false;
}

struct cursor perf_record_compressed_bytes(const struct perf_record *record)
{
	struct cursor body = record->body;
	if (record->type == RECORD_COMPRESSED2)
		return cursor_take(&body, cursor_u64(&body), 1);
	body.overrun = record->type != RECORD_COMPRESSED;
	return body;
}

static void report_damage(struct perf_records *records)
{
	if (records->warnings && records->damage_count && !records->damaged_bytes)
		warnings_add(records->warnings, "damaged_input",
			     "%s: damaged or cut off at offset %" PRIu64
			     ", and the rest is converted; copy or record the file again",
			     records->part->file->name, records->first_damage);
	else if (records->warnings && records->damage_count)
		warnings_add(records->warnings, "damaged_input",
			     "%s: damaged or cut off at offset %" PRIu64
			     "; %s in %s place%s could not be read, and the "
			     "rest is converted; copy or record the file again",
			     records->part->file->name, records->first_damage,
			     show_size(records->damaged_bytes).text, show_count(records->damage_count).text,
			     plural(records->damage_count));
	records->damage_count = 0;
}

static COLD void report_inflater(struct perf_records *records)
{
	const char *problem = records->inflater.problem;
	records->inflater.problem = NULL;
	if (records->warnings)
		warnings_add(records->warnings, "damaged_input",
			     "%s: the compressed records from offset %" PRIu64 " on cannot be read: %s",
			     records->part->file->name, records->compressed_offset, problem);
}

static bool next_inflated(struct perf_records *records, struct perf_record *record)
{
	struct cursor bytes = perf_inflater_next(&records->inflater, records->part->header->swapped);
	if (unlikely(records->inflater.problem))
		report_inflater(records);
	if (!cursor_left(&bytes))
		return false;
	*record = (struct perf_record){.type = cursor_u32(&bytes),
				       .header = records->part->header,
				       .file = records->part->file,
				       .offset = records->compressed_offset,
				       .was_compressed = true};
	record->misc = cursor_u16(&bytes);
	cursor_u16(&bytes);
	record->body = bytes;
	return true;
}

/* In a set, the rest of the last compressed record may lie in a file that was not given. */
static bool ends_within_record(const struct perf_records *records)
{
	return records->part == records->last_part && !records->part->header->command.switches_output &&
	       records->inflater.taken < records->inflater.output.count;
}

bool perf_records_next(struct perf_records *records, struct perf_record *record, struct error *error)
{
	for (;;) {
		if (records->inflater.stream && next_inflated(records, record))
			return true;
		if (perf_records_next_raw(records, record, error)) {
			if (likely(record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2))
				return true;
			records->compressed_offset = record->offset;
			perf_inflater_feed(&records->inflater, perf_record_compressed_bytes(record));
			continue;
		}
		if (ends_within_record(records) && !records->damage_count++)
			records->first_damage = records->next;
		report_damage(records);
		if (records->part == records->last_part || error_is_set(error))
			return false;
		start_part(records, records->part + 1);
		perf_inflater_next_file(&records->inflater);
	}
}
