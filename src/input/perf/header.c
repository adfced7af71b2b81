#include "input/perf/header.h"

#include "input/perf/features.h"
#include "input/perf/pipe.h"
#include "input/perf/simpleperf.h"

#include <inttypes.h>

enum { HEADER_SIZE = 104, PIPE_HEADER_SIZE = 16, SECTION_SIZE = 16 };

struct section {
	uint64_t offset, size;
};

static struct section take_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);
	return (struct section){offset, cursor_u64(cursor)};
}

/* Returns a cursor over the section, kept in `storage`; an overrun one if the file does not hold it. */
static struct cursor load(const struct perf_header *header, struct section section, struct buffer *storage)
{
	const struct file *file = header->file;
	struct error ignored = {0};
	storage->count = 0;
	bool loaded =
		section.offset <= file->size && section.size <= file->size - section.offset &&
		section.size <= LARGEST_SECTION &&
		file_read(file, section.offset, buffer_room(storage, section.size), section.size, &ignored);
	struct cursor cursor = cursor_over(storage->at, loaded ? section.size : 0, header->swapped);
	cursor.overrun = !loaded;
	return cursor;
}

static bool read_events(struct perf_header *header, struct section section, uint64_t entry_size,
			struct error *error)
{
	AUTO_BUFFER struct buffer table = {0}, id_storage = {0};
	struct cursor entries = load(header, section, &table);
	uint64_t id_bytes = 0;
	while (entry_size >= SMALLEST_ATTRIBUTE + SECTION_SIZE && cursor_left(&entries) >= entry_size) {
		struct cursor attribute = cursor_take(&entries, entry_size - SECTION_SIZE, 1);
		struct section ids = take_section(&entries);
		if (ids.size >
		    header->file->size - id_bytes) /* damaged entries can all point at one long list */
			ids.size = 0;
		id_bytes += ids.size;
		perf_events_add(&header->events, attribute, load(header, ids, &id_storage));
	}
	if (header->events.list.count)
		return true;
	return fail(
		error,
		"%s: the list of events at offset %" PRIu64
		" is damaged or cut off, and no record can be read without it; copy or record the file again",
		header->file->name, section.offset);
}

static uint64_t take_halves(struct cursor *cursor)
{
	uint64_t low = cursor_u32(cursor);
	return low | (uint64_t)cursor_u32(cursor) << 32;
}

/* After the records comes a table with the place of each feature whose bit is set in the header. */
static void read_features(struct perf_header *header, struct cursor bits, struct warnings *warnings)
{
	AUTO_BUFFER struct buffer entry_storage = {0}, storage = {0};
	struct section place = {header->data_end, SECTION_SIZE};
	uint64_t word = 0;
	/* A big-endian machine of 32 bits has the halves of each word the other way round. */
	struct cursor first_word = bits;
	bool are_halves_swapped =
		(cursor_u64(&first_word) >> FEATURE_HOSTNAME & 0x100000001) == 0x100000000 && header->swapped;
	bool are_whole = true;
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++, word >>= 1) {
		if (feature % 64 == 0)
			word = are_halves_swapped ? take_halves(&bits) : cursor_u64(&bits);
		if (!(word & 1))
			continue;
		struct cursor entry = load(header, place, &entry_storage);
		struct section section = take_section(&entry);
		place.offset += SECTION_SIZE;
		if (entry.overrun || section.offset > header->file->size ||
		    section.size > header->file->size - section.offset)
			are_whole = false;
		else if (perf_feature_is_wanted(feature))
			are_whole &= perf_feature_read(header, feature, load(header, section, &storage));
	}
	if (!are_whole)
		warnings_add(
			warnings, "damaged_input",
			"%s: the descriptions after offset %" PRIu64
			" are damaged or cut off, so build ids and event names may be missing; copy the file again",
			header->file->name, header->data_end);
}

bool is_perf_data(struct cursor start)
{
	const uint8_t *magic = cursor_bytes(&start, 8);
	return magic && (memcmp(magic, "PERFILE2", 8) == 0 || memcmp(magic, "2ELIFREP", 8) == 0 ||
			 memcmp(magic, "PERFFILE", 8) == 0);
}

static bool read_magic(struct perf_header *header, struct cursor *fields, struct error *error)
{
	static const uint64_t magic = 0x32454c4946524550; /* "PERFILE2" */
	const char *name = header->file->name;
	if (cursor_left(fields) >= sizeof magic && memcmp(fields->at, "PERFFILE", sizeof magic) == 0)
		return fail(error,
			    "%s: this is perf's format from before 2012; convert the output of that perf's "
			    "`perf script` instead",
			    name);
	uint64_t found = cursor_u64(fields);
	if (found != magic && found != __builtin_bswap64(magic))
		return fail(error, "%s: not a perf.data file; name one that perf record wrote", name);
	header->swapped = fields->swapped = found != magic;
	return true;
}

bool perf_header_read(struct perf_header *header, const struct file *file, struct warnings *warnings,
		      struct error *error)
{
	*header = (struct perf_header){.file = file};
	AUTO_BUFFER struct buffer storage = {0};
	struct cursor fields = load(header, (struct section){0, MIN(HEADER_SIZE, file->size)}, &storage);
	if (!read_magic(header, &fields, error))
		return false;

	if (cursor_u64(&fields) == PIPE_HEADER_SIZE) {
		header->is_pipe = true;
		header->data_start = PIPE_HEADER_SIZE;
		header->data_end = file->size;
		return perf_pipe_read_header(header, error);
	}
	uint64_t entry_size = cursor_u64(&fields);
	struct section events = take_section(&fields), data = take_section(&fields);
	take_section(&fields); /* event types, long unused */
	if (fields.overrun)
		return fail(error,
			    "%s: cut off at offset %" PRIu64 ", within its header; copy or record it again",
			    file->name, file->size);
	if (!read_events(header, events, entry_size, error))
		return false;

	struct cursor features = fields;
	header->is_from_perf_stat = cursor_u64(&features) >> FEATURE_STAT & 1;
	if (header->is_from_perf_stat) /* it holds nothing to convert, whether it is whole or not */
		return true;

	header->data_start = MIN(data.offset, file->size);
	bool is_whole = data.size && data.size <= file->size - header->data_start;
	header->data_end = is_whole ? data.offset + data.size : file->size;
	if (is_whole)
		read_features(header, fields, warnings);
	else
		warnings_add(warnings, "damaged_input",
			     "%s: %s at offset %" PRIu64
			     "; what comes before is converted, without its build ids",
			     file->name, data.size ? "cut off" : "perf record did not finish it, and it ends",
			     file->size);
	return true;
}

void perf_header_free(struct perf_header *header)
{
	perf_events_free(&header->events);
	vector_each (listed, &header->build_ids)
		free(listed->path);
	vector_free(&header->build_ids);
	free(header->cpu_id);
	free(header->host);
	free(header->release);
	free(header->architecture);
	buffer_free(&header->tracing_data);
	simpleperf_free(header->simpleperf);
}
