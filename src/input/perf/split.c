#include "input/perf/split.h"

#include <errno.h>

static void free_file(struct file *file)
{
	if (file)
		file_close(file);
	free(file);
}

static bool flush(struct file *file, struct buffer *bytes, struct error *error)
{
	if (!file_append(file, bytes->at, bytes->count))
		return fail(
			error,
			"%s: cannot write it to a temporary file: %s; set TMPDIR to a folder with room for it",
			file->name, strerror(errno));
	bytes->count = 0;
	return true;
}

static bool unpack(struct perf_records *records, struct file *to, struct error *error)
{
	enum { FLUSH_SIZE = 1 << 20 };
	AUTO_BUFFER struct buffer bytes = {0};
	struct perf_record record;
	while (perf_records_next(records, &record, error)) {
		buffer_add(&bytes, record.body.at - RECORD_HEADER_SIZE,
			   RECORD_HEADER_SIZE + cursor_left(&record.body));
		if (!file_read(record.file, record.payload_offset, buffer_room(&bytes, record.payload_size),
			       record.payload_size, error))
			return false;
		bytes.count += record.payload_size;
		if (bytes.count >= FLUSH_SIZE && !flush(to, &bytes, error))
			return false;
	}
	return !error_is_set(error) && flush(to, &bytes, error);
}

bool perf_split_advance(struct perf_split *split, struct perf_header *header, bool is_compressed,
			struct warnings *warnings, struct error *error)
{
	free_file(split->unpacked_before);
	split->unpacked_before = split->unpacked_last;
	split->unpacked_last = NULL;
	if (!split->inflater.stream && !(is_compressed && header->command.switches_output))
		return true;

	split->unpacked_last = NEW(struct file);
	*split->unpacked_last = (struct file){-1, 0, format_text("%s, unpacked", header->file->name)};
	struct perf_part part = perf_part_of(header);
	struct perf_records records;
	perf_records_init(&records, &part, 1, warnings);
	records.inflater = split->inflater;
	perf_inflater_next_file(&records.inflater);
	bool is_fine = unpack(&records, split->unpacked_last, error);
	split->inflater = records.inflater;
	records.inflater = (struct perf_inflater){0};
	perf_records_deinit(&records);
	return is_fine;
}

void perf_split_restart(struct perf_split *split)
{
	live_state_free(&split->before_last);
	perf_inflater_free(&split->inflater);
	free_file(split->unpacked_before);
	free_file(split->unpacked_last);
	*split = (struct perf_split){split->is_sorted, split->earlier};
}

void perf_split_free(struct perf_split *split)
{
	perf_split_restart(split);
	map_free(&split->earlier);
}
