#include "input/perf_records.h"

#include <inttypes.h>

/* Reads start small after each leap over a payload, and grow while records follow each other. */
enum { SMALLEST_READ = 4 << 10, LARGEST_READ = 256 << 10 };

void perf_records_init(struct perf_records *records, const struct perf_header *header,
		       struct warnings *warnings)
{
	*records = (struct perf_records){.header = header, .warnings = warnings, .next = header->data_start};
}

void perf_records_deinit(struct perf_records *records)
{
	buffer_free(&records->window);
}

/* The `size` bytes at the next record; an overrun cursor if the data ends first, or on failure. */
static struct cursor peek(struct perf_records *records, size_t size, struct error *error)
{
	const struct perf_header *header = records->header;
	struct buffer *window = &records->window;
	uint64_t skipped = records->next - records->window_offset;
	if (skipped + size > window->count) {
		records->read_size =
			skipped > window->count ? SMALLEST_READ : MIN(2 * records->read_size, LARGEST_READ);
		size_t wanted = (size_t)MIN(MAX(size, records->read_size), header->data_end - records->next);
		records->window_offset = records->next;
		window->count = skipped = 0;
		if (file_read(header->file, records->next, buffer_room(window, wanted), wanted, error))
			window->count = wanted;
	}
	struct cursor rest = cursor_over(window->at + skipped, window->count - skipped, header->swapped);
	return cursor_take(&rest, size, 1);
}

static void take_payload(struct perf_records *records, struct perf_record *record)
{
	struct cursor body = record->body;
	uint64_t size = record->type == RECORD_AUXTRACE ? cursor_u64(&body) : 0;
	record->payload_offset = records->next;
	record->payload_size = MIN(size, records->header->data_end - records->next);
	records->next += record->payload_size;
}

bool perf_records_next(struct perf_records *records, struct perf_record *record, struct error *error)
{
	if (records->next == records->header->data_end)
		return false;
	struct cursor head = peek(records, RECORD_HEADER_SIZE, error);
	record->offset = records->next;
	record->type = cursor_u32(&head);
	record->misc = cursor_u16(&head);
	uint16_t size = cursor_u16(&head);
	record->body = peek(records, size, error);
	cursor_bytes(&record->body, RECORD_HEADER_SIZE);
	if (record->body.overrun) {
		warn(records->warnings, "damaged_input",
		     "%s: the record at offset %" PRIu64
		     " is damaged or cut off; what comes before it is converted",
		     records->header->file->name, record->offset);
		return false;
	}
	records->next += size;
	take_payload(records, record);
	return true;
}
